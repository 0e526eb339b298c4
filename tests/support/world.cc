#include "tests/support/world.h"

#include <algorithm>
#include <filesystem>

#include "lib/base/paths.h"
#include "lib/base/platform.h"

namespace safehouse::test {
namespace {

// Less than the test has, so that a failure names the command.
constexpr int kCommandSeconds = SAFEHOUSE_TEST_SECONDS * 2 / 3;

// On a Mac, Homebrew has the bash and the Python that the tests' scripts need.
constexpr const char* kSystemPath =
    kIsDarwin ? "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
              : "/usr/local/bin:/usr/bin:/bin";

void MakeOwnedDirectories(const std::string& path, const Account& owner) {
  if (FileType(path) != 0) return;
  MakeOwnedDirectories(std::string(ParentOf(path)), owner);
  Must(MakeDirectories(path, 0755));
  EXPECT_EQ(chown(path.c_str(), owner.uid, owner.gid), 0) << path;
}

// Copies, since the test account may be unable to enter the build tree.
void Install(const std::string& prefix, const Account& owner) {
  for (const char* folder : {"bin", "libexec/safehouse"}) {
    const std::string destination = JoinPath(prefix, folder);
    MakeOwnedDirectories(destination, owner);
    const auto programs = ListDirectory(BuildPath(folder));
    for (const DirectoryEntry& program : programs.value_or(std::vector<DirectoryEntry>())) {
      const std::string copy = JoinPath(destination, program.name);
      std::filesystem::copy_file(JoinPath(BuildPath(folder), program.name), copy);
      EXPECT_EQ(chown(copy.c_str(), owner.uid, owner.gid), 0) << copy;
    }
  }
}

}  // namespace

World::World(Setting setting, std::string_view folder) {
  root = scratch_ / folder;
  home = root + "/home";
  project = home + "/project";
  prefix = root + "/prefix";
  state = home + (kIsDarwin ? "/Library/Application Support/safehouse" : "/.local/state/safehouse");
  account = PrepareMachine(setting, scratch_.path(), home);
  MakeOwnedDirectories(project, account);
  Install(prefix, account);
  environment = {{"HOME", home},
                 {"USER", account.name},
                 {"PATH", Cat(prefix, "/bin:", kSystemPath)},
                 {"LANG", kIsDarwin ? "en_US.UTF-8" : "C.UTF-8"},
                 {"TERM", "xterm"}};
  for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    if (!GetVariable(name).empty()) environment[name] = GetVariable(name);
  }
  Write("~/.gitconfig",
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n");
}

World::~World() {
  ProcessSpec stop = Spec({prefix + "/bin/safehouse", "daemon", "stop"});
  stop.directory = "/";
  const Result<ProcessOutput> stopped = CaptureProcess(stop, {.timeout_seconds = 120});
  EXPECT_TRUE(Succeeded(stopped.value_or(ProcessOutput{-1, "", ErrorOf(stopped)})))
      << "daemon stop";
}

std::string World::Path(std::string_view path) const {
  return NormalizePath(ExpandHome(path, home), project);
}

void World::Write(std::string_view path, std::string_view content, mode_t mode) const {
  const std::string absolute = Path(path);
  MakeOwnedDirectories(std::string(ParentOf(absolute)), account);
  PutFile(absolute, content, mode);
  EXPECT_EQ(chown(absolute.c_str(), account.uid, account.gid), 0) << absolute;
}

std::string World::Read(std::string_view path) const {
  return ReadFile(Path(path), 64 * kMebibyte).value_or("<missing>");
}

bool World::Exists(std::string_view path) const { return FileType(Path(path)) != 0; }

ProcessSpec World::Spec(Strings arguments) const {
  return {.arguments = std::move(arguments),
          .environment = environment,
          .directory = project,
          .new_session = true,
          .before_exec = [who = account] { return BecomeAccount(who); }};
}

ProcessOutput World::Host(const std::string& script, const std::string& input) const {
  return Must(CaptureProcess(Spec({"bash", "-c", script}), {input, kCommandSeconds}));
}

std::string World::Setup(const std::string& script) const {
  const ProcessOutput output = Host("set -e\n" + script);
  if (output.status != 0) throw std::runtime_error(Cat(script, " failed: ", output.err));
  return output.out;
}

ProcessOutput World::Safehouse(Strings arguments, const std::string& input) const {
  arguments.insert(arguments.begin(), prefix + "/bin/safehouse");
  return Must(CaptureProcess(Spec(std::move(arguments)), {input, kCommandSeconds}));
}

ProcessOutput World::Confined(const std::string& script, Strings options) const {
  options.insert(options.begin(), "run");
  options.insert(options.end(), {"--", "bash", "-c", script});
  return Safehouse(std::move(options));
}

std::vector<Json> World::Query(Strings arguments) const {
  arguments.insert(std::find(arguments.begin(), arguments.end(), "--"), "--json");
  const ProcessOutput output = Safehouse(std::move(arguments));
  if (output.status == 125) throw std::runtime_error(output.err);
  std::vector<Json> objects;
  for (const std::string_view line : SplitLines(output.out)) objects.push_back(Json::parse(line));
  return objects;
}

::testing::AssertionResult RefusedOnRecord(const World& world, const ProcessOutput& output,
                                           std::string_view operation, std::string_view target) {
  Json denials;
  const auto is_recorded = [&] {
    denials = world.Query({"denials", "--session", "last", "--all", "--limit", "0"});
    return std::any_of(denials.begin(), denials.end(), [&](const Json& denial) {
      return denial["operation"] == operation && denial["target"] == target &&
             denial["refused"] == true;
    });
  };
  const bool refused = RanAndFailed(output) && Eventually(is_recorded);
  return ::testing::AssertionResult(refused) << "wanted a denial of " << operation << " " << target
                                             << ", got " << denials.dump() << " and " << output;
}

}  // namespace safehouse::test
