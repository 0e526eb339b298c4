#include "sandbox/darwin/seatbelt/compiler.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/rules.h"
#include "lib/policy/sbpl/vocabulary.h"
#include "sandbox/darwin/seatbelt/error_codes.h"
#include "sandbox/darwin/seatbelt/file_rules.h"
#include "sandbox/darwin/seatbelt/passthrough.h"
#include "sandbox/darwin/seatbelt/path_filters.h"
#include "sandbox/darwin/seatbelt/precedence.h"
#include "sandbox/darwin/seatbelt/profile_text.h"
#include "sandbox/darwin/seatbelt/rename_guards.h"
#include "sandbox/darwin/seatbelt/services.h"

namespace safehouse {
namespace seatbelt {
namespace {

constexpr size_t kMaxDarwinPathBytes = 1023;

struct FileSection {
  std::string_view heading;
  v1::Access access;
  Strings operations;
};

// Reading comes before metadata, so that its denies are not made to name file-read-metadata.
std::vector<FileSection> FileSections(const v1::Policy& policy) {
  Strings reading{"file-read*", "file-clone"};
  if (!policy.has_commands()) reading.emplace_back("process-exec*");
  return {{"Reading", v1::ACCESS_READ, reading},
          {"Metadata", v1::ACCESS_STAT, {"file-read-metadata"}},
          {"Writing", v1::ACCESS_WRITE, {"file-write*", "file-link"}},
          {"Connecting to Unix sockets", v1::ACCESS_CONNECT, {"network-outbound"}},
          {"Serving on Unix sockets", v1::ACCESS_CONNECT, {"network-bind", "network-inbound"}}};
}

void AddFileStatement(bool allow, const FileSection& section, Forms filters, Statements& out) {
  if (filters.empty()) return;
  if (section.access == v1::ACCESS_CONNECT) {
    for (Form& filter : filters) filter = SocketFilter(filter, SocketSideOf(section.operations[0]));
  }
  out.push_back({allow, section.operations, std::move(filters)});
}

void AddSection(std::string_view heading, Statements section, Statements& out) {
  if (section.empty()) return;
  section.front().heading = heading;
  std::move(section.begin(), section.end(), std::back_inserter(out));
}

Result<Statements> CommandStatements(const v1::Policy& policy, FileRules& files) {
  Forms filters;
  for (const std::string& program : policy.commands().programs()) {
    std::optional<Form> readable =
        TRY(files.ReadablePart(MakeRule(v1::FileRule::ALLOW, v1::ACCESS_READ, program, 0, {})));
    if (readable) filters.push_back(std::move(*readable));
  }
  if (filters.empty()) return Statements{};
  return Statements{Allow({"process-exec*"}, std::move(filters))};
}

// A path that Seatbelt would never match must not pass for a deny that holds.
Result<> CheckPaths(const v1::Policy& policy) {
  for (const v1::FileRule& rule : policy.files()) {
    if (!Allows(rule, ~0U) && !Denies(rule, ~0U)) continue;
    const std::string target = RuleTarget(rule);
    std::string_view fault;
    if (NormalizePath(target) != target) fault = "is not absolute and normal";
    if (rule.path().size() > kMaxDarwinPathBytes) fault = "is longer than macOS allows";
    if (HasControlCharacter(target) || !IsValidUtf8(target)) {
      fault = "holds a control character or is not UTF-8, so Seatbelt cannot name it";
    }
    if (fault.empty()) continue;
    return Fail(
        Cat(DescribeOrigin(rule.origin(), policy.home()), ": ", Printable(target), " ", fault),
        "rename it, or change the rule");
  }
  return {};
}

bool AllowsWriting(const Statement& statement) {
  return statement.allow && AccessOf(statement.operations[0]) == v1::ACCESS_WRITE;
}

Result<Statements> ProfileStatements(const v1::Policy& policy, const SeatbeltOptions& options) {
  const std::vector<v1::FileRule> implied = ImpliedSeatbeltRules(policy, options);
  FileRules files(policy.home());
  for (const v1::FileRule& rule : policy.files()) files.Add(rule);
  for (const v1::FileRule& rule : implied) files.Add(rule);

  Statements statements;
  Statements locked;
  // The default does not cover links and clones, and its error is not the one for files.
  AddSection("Files are closed unless granted",
             {Deny({"file-read*", "file-write*", "file-link", "file-clone", "process-exec*"})},
             statements);
  AddSection("Processes and terminals", ProcessStatements(), statements);
  AddSection("IP", TRY(NetworkStatements(policy, options)), statements);
  for (const FileSection& section : FileSections(policy)) {
    OrderedFilters filters = TRY(files.Order(section.access));
    Statements rules;
    AddFileStatement(true, section, std::move(filters.granted), rules);
    AddFileStatement(false, section, std::move(filters.denied), rules);
    AddFileStatement(true, section, std::move(filters.reopened), rules);
    AddFileStatement(false, section, std::move(filters.locked), locked);
    AddSection(section.heading, std::move(rules), statements);
  }
  AddSection("Listed commands", TRY(CommandStatements(policy, files)), statements);
  AddSection("System services", TRY(ServiceStatements(policy)), statements);
  Statements passthrough = TRY(PassthroughStatements(policy, files));
  const bool may_write_anywhere =
      std::any_of(passthrough.begin(), passthrough.end(), AllowsWriting);
  AddSection("Appended profiles", std::move(passthrough), statements);
  statements = MakeDeniesPrevail(std::move(statements));

  // No allow above can outrank these. Each names the very operation that it denies, or, for the
  // file wildcards, is already excluded from any allow that names a member.
  AddSection("Locked", std::move(locked), statements);
  if (options.chooses_errno)
    AddSection("Shown as absent", AbsentFileStatements(policy), statements);
  AddSection("Names that must stay where they are",
             RenameGuardStatements(policy,
                                   [&](const v1::FileRule& rule) {
                                     return may_write_anywhere || files.MayBeWritten(rule);
                                   }),
             statements);
  AddSection("Locked services", LockedServiceStatements(policy, options), statements);
  if (options.chooses_errno) RefuseFilesWithEacces(statements);
  return statements;
}

}  // namespace
}  // namespace seatbelt

Result<std::string> CompileSeatbelt(const v1::Policy& policy, const SeatbeltOptions& options) {
  TRY(seatbelt::CheckPaths(policy));
  const std::string tag = options.session.empty() ? "" : Cat(kReportTagPrefix, options.session);
  return seatbelt::PrintProfile(TRY(seatbelt::ProfileStatements(policy, options)), tag);
}

Result<> CompileAndApplySeatbelt(const v1::Policy& policy, SeatbeltOptions options,
                                 const std::function<Result<>(const std::string&)>& apply) {
  const std::string profile = TRY(CompileSeatbelt(policy, options));
  if (apply(profile)) return {};
  options.chooses_errno = false;
  return apply(TRY(CompileSeatbelt(policy, options)));
}

SessionMarks MarksOfSession(std::string_view session) {
  return {Cat("safehouse.session.", session, ".inside"),
          Cat("safehouse.session.", session, ".outside")};
}

}  // namespace safehouse
