#include "cli/team/helper/check.h"

#include "cli/team/helper/fetch.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/file_rules.h"
#include "lib/compiler/project_versions.h"
#include "lib/compiler/reader.h"
#include "lib/compiler/team/manifest.h"
#include "lib/policy/denials.h"
#include "lib/policy/host_rules.h"

namespace safehouse {
namespace {

// How the policy differs from the expectation; empty if it meets it.
std::string Disappointment(const Statement& expectation, const v1::CompileRequest& request,
                           const Evaluator& evaluator) {
  const bool wanted = expectation.key() == Key::kExpectAllowed;
  const auto told = [&](std::string_view rule) {
    return Cat("it is ", wanted ? "denied: " : "allowed: ", rule);
  };
  if (expectation.path.choices.empty()) {
    const v1::NetworkPolicy& network = evaluator.policy().network();
    const HostVerdict verdict =
        DecideHost(network, ParseEndpoint(expectation.value).value_or(Endpoint()));
    if (verdict.allowed == wanted) return "";
    return told(DescribeHostVerdict(network, verdict, request.home()));
  }
  const Strings paths = ResolvePaths(expectation.path, request);
  if (paths.empty()) return "its variable has no fallback, and a check sets none";
  for (const std::string& path : paths) {
    const Verdict verdict =
        evaluator.Decide(static_cast<v1::Access>(expectation.info->access), path);
    if (verdict.allowed != wanted) return told(DescribeVerdict(verdict, request.home()));
  }
  return "";
}

// What is valid, and yet is unlikely to do what its author meant.
void Advise(const PolicyFile& file, v1::CheckResponse& report) {
  for (const Statement& statement : file.statements) {
    if (statement.info->effect != v1::FileRule::DENY ||
        statement.value.find_first_of("?[\\") == std::string::npos) {
      continue;
    }
    AddOnce(*report.mutable_warnings(),
            MakeNotice(Cat(file.source, ":", statement.line, ": in \"", statement.value,
                           "\", ?, [ and \\ stand for themselves"),
                       "the patterns are *, ** and {a,b}"));
  }
}

// Compiles for both platforms with `file` in force, and holds the results to its expectations.
void Exercise(const PolicyFile& file, const Governance& governance,
              const std::function<void(v1::CompileRequest&)>& prepare, v1::CheckResponse& report) {
  std::map<const Statement*, std::pair<Strings, std::string>> failed;  // platforms, and how
  for (const v1::Platform platform : {v1::PLATFORM_LINUX, v1::PLATFORM_DARWIN}) {
    v1::CompileRequest request = ImaginaryMachine(platform);
    prepare(request);
    const Result<v1::CompileResponse> compiled = CompilePolicy(request, governance);
    if (!compiled) {
      AddOnce(*report.mutable_errors(), MakeNotice(compiled.error().cause, compiled.error().fix));
      continue;
    }
    for (const v1::Notice& notice : compiled->warnings())
      AddOnce(*report.mutable_warnings(), notice);
    const Evaluator evaluator(compiled->policy());
    for (const Statement& statement : file.statements) {
      if (!IsExpectation(statement) || !statement.AppliesTo(platform)) continue;
      std::string how = Disappointment(statement, request, evaluator);
      if (how.empty()) continue;
      failed[&statement].first.emplace_back(PlatformName(platform));
      failed[&statement].second = std::move(how);
    }
  }
  for (const auto& [statement, failure] : failed) {
    *report.add_errors() =
        MakeNotice(Cat(file.source, ":", statement->line, ": expected ",
                       statement->info->plain_words, " ", statement->value, " to be ",
                       statement->key() == Key::kExpectAllowed ? "allowed" : "denied", ", but on ",
                       Join(failure.first, " and "), " ", failure.second),
                   "");
  }
  const auto count = std::count_if(file.statements.begin(), file.statements.end(), IsExpectation);
  report.set_expectations(report.expectations() + static_cast<int32_t>(count));
  Advise(file, report);
}

Result<v1::CheckResponse> CheckDirectory(const std::string& directory) {
  const v1::FetchedSet fetched = TRY(ReadSetDirectory(directory));
  const SetFiles files = TRY(FilesOf(fetched));
  return CheckTeamSet(std::make_shared<const TeamSet>(TRY(ReadTeamSet(files, directory))));
}

Result<v1::CheckResponse> CheckOneFile(const std::string& path) {
  v1::SourceFile file;
  file.set_path(path);
  file.set_content(TRY(ReadFile(path)));
  if (BaseName(path) == kTeamFileName) return CheckDirectory(std::string(ParentOf(path)));
  v1::CheckResponse report;
  if (TRY(ParseToml(file.path(), file.content())).Find("module") != nullptr) {
    const std::string name = JoinPath(BaseName(ParentOf(file.path())), BaseName(file.path()));
    const BuiltInModule module = TRY(ReadModule(Cat("builtin:", name), name, file.content()));
    const Catalogue& catalogue = *TRY(Catalogue::Get());
    TRY(catalogue.CheckNames(module.rules));
    TRY(catalogue.CheckNames(module.credentials));
    *report.add_warnings() =
        MakeNotice(Cat(file.path(), " has [module], so it is valid only as a built-in module"), "");
    return report;
  }
  Exercise(
      TRY(ReadPolicy(file.path(), file.content())), {},
      [&](v1::CompileRequest& request) { *request.add_policies()->mutable_file() = file; }, report);
  return report;
}

}  // namespace

v1::CompileRequest ImaginaryMachine(v1::Platform platform) {
  v1::CompileRequest request;
  request.set_platform(platform);
  request.set_home(platform == v1::PLATFORM_DARWIN ? "/Users/user" : "/home/user");
  request.set_workdir(request.home() + "/project");
  (*request.mutable_variables())["UID"] = "1000";
  return request;
}

void AddOnce(google::protobuf::RepeatedPtrField<v1::Notice>& notices, v1::Notice notice) {
  const auto same = [&](const v1::Notice& other) { return other.text() == notice.text(); };
  if (std::none_of(notices.begin(), notices.end(), same)) notices.Add(std::move(notice));
}

v1::CheckResponse CheckPolicyFile(const std::string& path) {
  const auto report = FileType(path + "/") == S_IFDIR ? CheckDirectory(path) : CheckOneFile(path);
  if (report) return *report;
  v1::CheckResponse invalid;
  *invalid.add_errors() = MakeNotice(report.error().cause, report.error().fix);
  return invalid;
}

v1::CheckResponse CheckTeamSet(const std::shared_ptr<const TeamSet>& set) {
  v1::CheckResponse report;
  for (const PolicyFile* file : set->AllPolicies()) {
    const Result<> known = Catalogue::Get().and_then(
        [&](const Catalogue* catalogue) { return catalogue->CheckNames(*file, true); });
    if (!known) *report.add_errors() = MakeNotice(known.error().cause, known.error().fix);
    Advise(*file, report);
  }
  const auto as_is = [](v1::CompileRequest& /*request*/) {};
  Exercise(set->defaults, {{set}}, as_is, report);
  AdviseOnSet(set, report);
  for (const RepositoryRules& repository : set->repositories) {
    const auto& statements = repository.rules.statements;
    if (std::none_of(statements.begin(), statements.end(), IsExpectation)) continue;
    Exercise(repository.rules,
             {.teams = {set},
              .pinned_remotes = repository.remotes,
              .today = NowMicros() / kMicrosPerDay},
             as_is, report);
  }
  for (const auto& named : set->named) {
    Exercise(
        named.second, {{set}},
        [&](v1::CompileRequest& request) { request.add_policies()->set_name(named.first); },
        report);
  }
  return report;
}

}  // namespace safehouse
