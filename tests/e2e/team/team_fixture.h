#pragma once

#include <csignal>

#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {

// server.py, for the length of a test.
class LoopbackServer {
 public:
  LoopbackServer(const std::string& python, const char* mode, const std::string& folder)
      : pid_(Must(StartProcess(
            {.arguments = {python, SourcePath("tests/e2e/team/server.py"), mode, folder},
             .descriptors = {-1, -1, STDERR_FILENO}}))) {
    EXPECT_TRUE(Eventually([&] { return FileType(folder + "/port") != 0; }));
    port = ReadFile(folder + "/port").value_or("1");
  }
  LoopbackServer(const LoopbackServer&) = delete;
  ~LoopbackServer() {
    kill(pid_, SIGKILL);
    WaitForExit(pid_);
  }

  std::string port;

 private:
  pid_t pid_;
};

// The lead works in $SET with the key $KEY. The world's user is a member.
class TeamTest : public WorldTest {
 protected:
  void SetUp() override {
    world.environment["ROOT"] = world.root;
    world.environment["SET"] = world.root + "/acme";
    world.environment["KEY"] = world.root + "/key";
    world.Setup("safehouse team init $SET && safehouse team keygen $KEY");
    world.Write("~/vault/a", "vault");
    world.Write("~/sdk/a", "sdk");
  }

  void Sign(int version, const std::string& rules) const {
    world.Write(world.root + "/acme/team.toml",
                Cat("name = 'acme'\nversion = ", version, "\n", rules));
    world.Setup("safehouse team sign $SET --key $KEY");
  }
  void Join() const { world.Setup("safehouse team join $SET --key $KEY.pub"); }
  Json Status() const { return world.Query({"team", "status"}).at(0); }

  // What a session that was granted HOME can read.
  std::string Readable(const std::string& prefix = {}) const {
    return world.Setup(prefix +
                       " safehouse run --add-dirs-ro ~ -- sh -c 'cat ~/vault/a ~/sdk/a; true'");
  }

  // Stands for time passing.
  void Rewind(const std::string& sql) const {
    world.Setup(Cat("safehouse daemon stop && sqlite3 ", ShellQuote(world.state), "/safehouse.db ",
                    ShellQuote(sql)));
  }
};

inline constexpr const char* kLocksVault =
    "locked.files.deny = ['~/vault']\nlocked.forbid = ['docker']\n";
inline constexpr const char* kLocksSdk = "locked.files.deny = ['~/sdk']\n";

}  // namespace safehouse::test
