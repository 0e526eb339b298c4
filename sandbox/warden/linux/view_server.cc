#include "sandbox/warden/linux/view_server.h"

#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/policy/denials.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/processes.h"
#include "sandbox/views/view_copies.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRemembered = 200;
// Longer than one git command takes to look at a file and read it.
constexpr int64_t kCommittedMicros = 500'000;

// This only withholds more, so the name need not be trustworthy.
bool IsVersionControl(pid_t thread) {
  const Actor actor = ActorOf(thread);
  // Up to a dash, for helpers such as git-lfs.
  return Contains(Split("git gitui gix jj hg sl", ' '), actor.name.substr(0, actor.name.find('-')));
}

// A copy leaves secrets out, and has an empty file in the place of each.
Result<std::string> ReadOriginal(const SessionContext& context, const std::string& path) {
  Result<std::string> content = Fail("it is no file");
  for (const std::string& host : {context.session.HostPathOf(path), path}) {
    const UniqueFd name = OpenBeneath(context.host_root.get(), host);
    if (!name) break;
    content = ReadFile(Cat("/proc/self/fd/", name.get()), kMaxViewedBytes);
    if (!content || !content->empty()) break;
  }
  return content;
}

}  // namespace

// Each is asked for once in a session, which could otherwise commit one guess after another.
Strings ViewServer::ExamplesFor(const Session& session, const std::string& path) {
  const std::string dotenv = JoinPath(ParentOf(path), ".env");
  Strings examples;
  for (const std::string& name : {path, path + ".example", dotenv + ".example", dotenv + ".sample",
                                  dotenv + ".template", dotenv + ".dist"}) {
    if (!examples_.contains(name) && examples_.size() < kMaxRemembered &&
        FileType(session.HostPathOf(name)) == S_IFREG) {
      examples_[name] =
          CommittedContent(session.policy(), session.setup().redirects(), name).value_or("");
    }
    examples.push_back(TextAt(examples_, name));
  }
  return examples;
}

std::optional<std::string> ViewServer::CommittedNow(const Session& session,
                                                    const std::string& path) {
  Committed& known = committed_[path];
  if (NowMicros() - known.micros > kCommittedMicros) {
    known.content = CommittedContent(session.policy(), session.setup().redirects(), path);
    known.micros = NowMicros();
  }
  return known.content;
}

std::optional<ViewServer::View> ViewServer::Find(SessionContext& context, pid_t thread,
                                                 const std::string& path) {
  const Session& session = context.session;
  const v1::FileRule* rule =
      session.WithEvaluator([&](const Evaluator& rules) { return rules.FindViewRule(path); });
  if (rule == nullptr) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (made_.size() > kMaxRemembered) made_.clear();
  if (committed_.size() > kMaxRemembered) committed_.clear();
  const Result<std::string> content = ReadOriginal(context, path);
  if (!content) return std::nullopt;
  // Git could commit a view, so it gets what is committed already, or the refusal.
  const bool may_be_tracked = IsProjectSecretRule(*rule) || session.CanWrite(ParentOf(path));
  if (may_be_tracked && rule->view() != v1::FORMAT_GIT && IsVersionControl(thread)) {
    // Without FUSE it would go by the size of the mask.
    if (session.tier() != v1::TIER_FULL) return std::nullopt;
    const std::optional<std::string> committed = CommittedNow(session, path);
    if (!committed) return std::nullopt;
    // Git remembers the size that the checkout had.
    const bool was_converted = Contains(*content, '\r') && !Contains(*committed, '\r');
    return View{was_converted ? Join(Split(*committed, '\n'), "\r\n") : *committed, true};
  }
  const auto [entry, is_new] = made_.try_emplace(path);
  Made& made = entry->second;
  if (is_new || made.content != *content) {
    const auto& reveal = session.policy().redaction().reveal();
    ViewOptions options{PlaceholdersOf(session.policy(), session.setup()),
                        {reveal.begin(), reveal.end()}};
    if (rule->view() == v1::FORMAT_DOTENV) options.examples = ExamplesFor(session, path);
    made = {*content, MakeView(rule->view(), *content, options)};
  }
  return made.view ? std::optional(View{*made.view}) : std::nullopt;
}

UniqueFd ViewServer::Open(SessionContext& context, pid_t thread, const std::string& path) {
  const std::optional<View> view = Find(context, thread, path);
  if (!view) return {};
  const UniqueFd memory(memfd_create("view", MFD_CLOEXEC));
  if (!WriteAll(memory.get(), view->bytes)) return {};
  v1::Denial denial = context.session.Explain(v1::OPERATION_READ, path);
  denial.set_quiet(true);
  context.Refuse(thread, "view", std::move(denial));
  return UniqueFd(open(Cat("/proc/self/fd/", memory.get()).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace safehouse
