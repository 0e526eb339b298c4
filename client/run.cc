#include "client/copy_session.h"
#include "lib/base/owner_access.h"
#include "lib/base/platform.h"
#include "lib/base/random.h"
#include "lib/policy/team_locks.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/confine.h"
#include "sandbox/launch/inside_tools.h"
#include "sandbox/launch/refused_launch.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/prepare.h"
#include "sandbox/resolve/profile_text.h"

namespace safehouse {
namespace {

constexpr int kExitCannotExecute = 126;
constexpr int kExitNotFound = 127;

int ReportUnrunnable(Error error, const std::string& name) {
  Strings commands;
  for (const Command& command : AllCommands()) commands.emplace_back(command.group());
  const bool missing = error.system_code == ENOENT;
  if (const std::string nearest = NearestName(name, commands); missing && !nearest.empty()) {
    error.fix += Cat("; or did you mean `safehouse ", nearest, "`?");
  }
  PrintError(error);
  return missing ? kExitNotFound : kExitCannotExecute;
}

// Returns only if the program cannot be executed.
int Execute(const std::string& program, Strings command, const Environment& environment) {
  const Strings entries = EnvironmentEntries(environment);
  umask(KeepOwnerAccess());  // the command gets the one that we were given
  execve(program.c_str(), PointerArray(command).data(), PointerArray(entries).data());
  if (errno == ENOEXEC) {  // a script without a first line, as shells run it
    command[0] = program;
    command.insert(command.begin(), "sh");
    execve("/bin/sh", PointerArray(command).data(), PointerArray(entries).data());
  }
  const Error error = FailWithErrno("cannot execute", program, "see `safehouse denials`").value();
  PrintError(error);
  return error.system_code == ENOENT ? kExitNotFound : kExitCannotExecute;
}

Result<> WriteNamedFile(const std::string& path, std::string_view content) {
  TRY(MakeDirectories(std::string(ParentOf(path)), 0777));
  // Replacing the name, so that a link left by a session leads nowhere.
  const mode_t type = FileType(path);
  if (type == 0 || type == S_IFREG || (type == S_IFLNK && !IsWithin(path, "/dev"))) {
    return WriteFileAtomically(path, content, 0644);
  }
  const UniqueFd file = TRY(OpenFile(path, O_WRONLY));
  return WriteAll(file.get(), content);
}

Result<> WriteIdFile(const Arguments& arguments, const std::string& id, const std::string& home) {
  const std::optional<std::string> path = arguments.Last("id-file");
  if (!path) return {};
  if (Trim(*path).empty()) return Fail("--id-file is empty", "give it a path");
  const std::string here = TRY(RealPath("."));
  return Explained(WriteNamedFile(NormalizePath(ExpandHome(*path, home), here), id + "\n"),
                   "--id-file");
}

// A sandbox cannot be nested, and the variable alone proves nothing: anyone can set it.
bool IsInsideSession() {
  if (GetVariable("SAFEHOUSE_SESSION").empty() || !IsConfined()) return false;
  // macOS cannot say whose sandbox it is, but ours closes the state directory.
  const Result<Locations> locations = FindLocations();
  return !kIsDarwin || !locations || !ListDirectory(locations->state_directory);
}

Result<int> RunNested(const Arguments& arguments) {
  if (!arguments.Has("nested-ok") || arguments.operands.empty()) {
    return Fail(Cat("already inside session ", GetVariable("SAFEHOUSE_SESSION"),
                    ", which cannot reach the daemon to start another"),
                "run the command directly: it is confined by this session");
  }
  for (const std::string_view narrowing :
       Split("deny net allow-host exact copy append-profile timeout memory max-processes "
             "kill-on-exit",
             ' ')) {
    if (!arguments.Has(narrowing)) continue;
    return Fail(Cat("--", narrowing, " cannot narrow the session that this is already inside"),
                "give that option to the outer session");
  }
  TRY(WriteIdFile(arguments, GetVariable("SAFEHOUSE_SESSION"), GetVariable("HOME")));
  const auto [assignments, command] = SplitCommandLine(arguments.operands);
  Environment environment = CurrentEnvironment();
  for (const auto& [name, value] : assignments) environment[name] = value;
  if (command.empty()) return Fail("there is no command to run", "name one after --");
  const Result<std::string> program = LookUpCommand(command[0], environment["PATH"]);
  return program ? Execute(*program, command, environment)
                 : ReportUnrunnable(program.error(), command[0]);
}

// --explain, --stdout and --output. Without a command the profile is the result, so it goes
// somewhere even if none of those was given.
Result<> ShowPolicy(const Arguments& arguments, const ResolvedPolicy& resolution) {
  PrintWarnings(resolution);
  if (arguments.Has("explain")) TRY(WriteAll(STDERR_FILENO, Explain(resolution)));
  const bool print_path = resolution.options().command.empty() && !arguments.Has("stdout");
  std::optional<std::string> path = arguments.Last("output");
  if (path && Trim(*path).empty()) return Fail("--output is empty", "give it a path");
  if (!path && print_path) {
    const std::string folder = GetVariable("TMPDIR");
    path = Cat(folder.empty() ? "/tmp" : folder, "/safehouse-profile-", RandomHex(8));
  }
  if (!path && !arguments.Has("stdout")) return {};
  const std::string profile = TRY(RenderOwnProfile(resolution.policy()));
  if (path) {
    const std::string here = TRY(RealPath("."));
    path = NormalizePath(ExpandHome(*path, resolution.policy().home()), here);
    TRY(WriteNamedFile(*path, profile));
  }
  if (arguments.Has("stdout")) Print(profile);
  if (print_path) PrintLine(*path);
  return {};
}

Result<int> Run(const Arguments& arguments) {
  if (IsInsideSession()) return RunNested(arguments);
  LaunchOptions options = TRY(ReadLaunchOptions(arguments, arguments.operands));
  const bool runs = !options.command.empty() && !arguments.Has("stdout");
  const bool wants_profile =
      arguments.Has("stdout") || arguments.Has("output") || arguments.Has("explain");
  if (options.command.empty() && !wants_profile && isatty(STDOUT_FILENO) != 0) {
    return Fail("there is no command to run", "try `safehouse run -- claude`");
  }
  options.request.set_for_launch(runs);
  std::optional<Result<WardenLink>> warden;
  // A copy's warden starts later, so that it shares the copy's mounts.
  const bool starts_early = runs && !options.copy;
  const auto start_warden = [&] { warden = starts_early ? WardenLink::Start() : WardenLink(); };
  ResolvedPolicy prepared = TRY(PreparePolicy(std::move(options), start_warden));
  if (!warden) start_warden();
  // A policy's [run] has asked for a copy after all. A warden whose link is closed ends.
  if (prepared.options().copy) warden = WardenLink();
  WardenLink link = TRY(std::move(*warden));
  std::string prefix = TRY(InstallPrefix());
  Launch launch{RandomHex(6), std::move(prepared), std::move(link), std::move(prefix)};
  const ResolvedPolicy& resolution = launch.resolution;
  TRY(ShowPolicy(arguments, resolution));
  if (!runs) return 0;
  // A slip in the command's name should not cost a new copy, but an old one may have the command.
  const auto& copy = resolution.options().copy;
  if (resolution.program() || (copy && !copy->empty())) {
    TRY(WriteIdFile(arguments, launch.id, resolution.policy().home()));
    // First, since it may run a secret's command, which belongs in no namespace of ours.
    launch.network =
        TRY(NetworkLaunch::Prepare(resolution.policy(), resolution.options().locations, launch.id));
    StartNotifier(resolution);
    if (copy) {
      launch.copy_lock = TRY(MoveLaunchToCopy(launch.id, launch.resolution));
      launch.warden = TRY(WardenLink::Start());
    }
  }
  if (!resolution.program())
    return ReportUnrunnable(resolution.program().error(), resolution.options().command[0]);
  if (const Result<> confined = Confine(launch); !confined) {
    launch.warden.Abandon(confined.error());
    return Failure(confined.error());
  }
  return Execute(launch.stand_in.value_or(*resolution.program()), launch.command,
                 launch.environment);
}

Result<int> RunOrRecordRefusal(const Arguments& arguments) {
  Result<int> status = Run(arguments);
  if (status || status.error().system_code != kRefusedByTeam || arguments.Has("stdout"))
    return status;
  const Result<> recorded =
      ReadLaunchOptions(arguments, arguments.operands).and_then([&](const LaunchOptions& options) {
        return options.command.empty() ? Result<>() : RecordRefusedLaunch(options, status.error());
      });
  if (!recorded)
    PrintWarning(Cat("this refusal is not on record: ", recorded.error().cause),
                 recorded.error().fix);
  return status;
}

const CommandHandler kRun("run", RunOrRecordRefusal);

}  // namespace
}  // namespace safehouse
