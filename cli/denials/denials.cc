#include "lib/policy/denials.h"

#include <set>
#include <span>

#include "cli/common/presentation.h"
#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "cli/inside/warden_socket.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/daemon_client.h"
#include "lib/policy/denial_query.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<v1::Operation> OperationNamed(const std::string& name) {
  Strings names;
  for (int value = v1::Operation_MIN; value <= v1::Operation_MAX; ++value) {
    names.emplace_back(OperationName(static_cast<v1::Operation>(value)));
    if (names.back() == ToLower(name)) return static_cast<v1::Operation>(value);
  }
  return Fail(Cat("--operation: `", name, "` is unknown"), Cat("choose from ", Join(names, ", ")));
}

Result<v1::DenialQuery> ReadDenialQuery(const Arguments& arguments, const std::string& home) {
  v1::DenialQuery query;
  if (!IsInside()) query.set_session(TRY(SessionOf(arguments)));
  query.set_since_micros(TRY(SinceOf(arguments)));
  query.set_limit(TRY(LimitOf(arguments)));
  query.set_include_quiet(arguments.Has("all"));
  query.set_follow(arguments.Has("follow"));
  query.set_only_trial(arguments.Has("trial"));
  query.set_summary(arguments.Has("summary"));
  if (query.summary() && (query.follow() || IsInside())) {
    return Fail(
        Cat("--summary does not work ", query.follow() ? "with --follow" : "inside a session"),
        "leave it out");
  }
  query.set_directory(TRY(DirectoryOf(arguments)));
  if (const auto target = arguments.Last("target")) {
    const bool is_path = target->starts_with('/') || IsWithin(*target, "~") ||
                         IsWithin(*target, ".") || IsWithin(*target, "..");
    query.set_target(is_path ? TRY(AsLogged(*target, home)) : *target);
  }
  for (const std::string& list : arguments.All("operation")) {
    for (const std::string& name : SplitList(list, ','))
      query.add_operations(TRY(OperationNamed(name)));
  }
  return query;
}

// A view is no refusal, but it may be why a registry or a server turned a program away.
Result<> PrintViewsRead(DaemonClient& daemon, v1::DenialQuery query, DenialPrinter& printer) {
  constexpr uint32_t kRecordsSearched = 200;
  query.set_include_quiet(true);
  query.set_limit(kRecordsSearched);
  query.clear_resume_after();
  std::set<std::string> shown;
  std::string text;
  const v1::DenialBatch batch = TRY(FetchDenials(daemon, query));
  for (const v1::FoldedDenial& folded : batch.denials()) {
    if (IsViewRead(folded.denial()) && shown.insert(folded.denial().target()).second) {
      text += printer.Format(folded);
    }
  }
  if (text.empty()) return {};
  Print("If a program lacked a secret, it may be in one of these files:\n" + text);
  PrintLine("To show only one value of a .env file, add its name to `redact.reveal` in a policy.");
  return {};
}

// From the warden, which remembers the latest 200.
Result<v1::DenialBatch> OwnSessionsDenials(const Arguments& arguments,
                                           const v1::DenialQuery& query) {
  TRY(CheckIsOwnSession(arguments));
  if (query.follow())
    return Fail("--follow works only outside a session", "tail -f $SAFEHOUSE_DENIALS");
  std::vector<v1::Event> events = TRY(OwnDenials(/*only_new=*/false));
  std::erase_if(events, [&](const v1::Event& event) {
    return event.time_micros() < query.since_micros() || !IsAskedFor(query, event.denial());
  });
  v1::DenialBatch batch;
  batch.set_more(query.limit() != 0 && events.size() > query.limit());
  for (const v1::Event& event :
       std::span(events).last(batch.more() ? query.limit() : events.size())) {
    v1::FoldedDenial& folded = *batch.add_denials();
    folded.set_session(GetVariable("SAFEHOUSE_SESSION"));
    folded.set_time_micros(event.time_micros());
    *folded.mutable_denial() = event.denial();
  }
  return batch;
}

Result<int> PrintSummary(const Locations& locations, const v1::DenialQuery& query,
                         const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const v1::DenialBatch batch = TRY(FetchDenials(daemon, query));
  if (arguments.Has("json")) {
    for (const v1::FoldedDenial& group : batch.denials()) PrintLine(GroupToJson(group).Render());
  } else {
    Print(batch.denials().empty() ? "No denials.\n" : FormatGroups(batch, locations.home));
  }
  PrintNotices(batch.warnings());
  if (batch.more() && !arguments.Has("limit")) {
    PrintWarning(Cat("these are the commonest ", query.limit(), " only"), "--limit 0 shows all");
  }
  return 0;
}

Result<int> RunDenials(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  v1::DenialQuery query = TRY(ReadDenialQuery(arguments, locations.home));
  const bool json = arguments.Has("json");
  if (query.summary()) return PrintSummary(locations, query, arguments);
  DenialPrinter printer(locations.home);
  bool any = false;
  const auto show = [&](const v1::DenialBatch& batch) -> Result<> {
    std::string text;
    for (const v1::FoldedDenial& folded : batch.denials()) {
      text += json
                  ? DenialToJson(folded.denial(), folded.time_micros(), folded.session()).Render() +
                        "\n"
                  : printer.Format(folded);
      any = true;
    }
    Print(text);
    PrintNotices(batch.warnings());
    if (batch.more() && !arguments.Has("limit") && !query.follow()) {
      PrintWarning(Cat("these are the latest ", query.limit(), " only"), "--limit 0 shows all");
    }
    if (!batch.session().empty()) query.set_session(batch.session());
    query.set_resume_after(std::max(query.resume_after(), batch.cursor()));
    return {};
  };
  if (IsInside()) {
    TRY(OwnSessionsDenials(arguments, query).and_then(show));
    if (json) return 0;
    PrintLine(any ? "A fix works only outside. From here, use `safehouse ask`." : "No denials.");
    return 0;
  }
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const int timeout = query.follow() ? DaemonClient::kNoTimeout : 600;
  const auto stream = [&] {
    return daemon.Stream<v1::DenialBatch>("safehouse.v1.Sessions/Denials", query, show, timeout);
  };
  Result<> outcome = stream();
  // A follower outlives a daemon that is killed, and carries on where it was.
  for (int losses = 0; losses < 20 && query.follow() && !outcome; ++losses) {
    if (outcome.error().system_code != ECONNRESET) break;
    outcome = stream();
  }
  TRY(outcome);
  if (!any && !json) {
    PrintLine(query.include_quiet() ? "No denials." : "No denials. --all adds routine probes.");
    // macOS records no view, and each query there waits for the system log.
    if (!query.include_quiet() && !query.follow() && !kIsDarwin)
      TRY(PrintViewsRead(daemon, query, printer));
  }
  return 0;
}

const CommandHandler kDenialsCommand("denials", RunDenials);

}  // namespace
}  // namespace safehouse
