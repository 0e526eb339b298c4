#pragma once

#include <csignal>

#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {

// server.py, for the length of a test.
class LoopbackServer {
 public:
  LoopbackServer(const std::string& python, const std::string& folder)
      : pid_(Must(
            StartProcess({.arguments = {python, SourcePath("tests/e2e/team/server.py"), folder},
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

// A team whose set exports to a receiver in $ROOT/otlp.
class ExportingTeamTest : public TeamTest {
 protected:
  void SetUp() override {
    if (FileType(python_) == 0)
      GTEST_SKIP() << "run tools/install-otlp for the official definitions";
    TeamTest::SetUp();
    world.Setup("mkdir $ROOT/otlp");
  }

  // Returns the set's [export].
  std::string Listen(const char* scheme = "http") {
    receiver_.emplace(python_, world.root + "/otlp");
    return Cat("[export]\nendpoint = '", scheme, "://localhost:", receiver_->port, "'\n");
  }

  void AnswerWith(const std::string& answer) const {
    world.Write(world.root + "/otlp/refuse", answer);
  }
  void Recover() const { world.Setup("rm $ROOT/otlp/refuse"); }

  std::vector<Json> Received(std::string_view kind = {}) const {
    std::vector<Json> records;
    const std::string lines = world.Read(world.root + "/otlp/received");
    for (const std::string_view line : SplitLines(lines)) {
      Json record = Json::parse(line, nullptr, false);
      if (record.is_object() && (kind.empty() || record["kind"] == kind))
        records.push_back(std::move(record));
    }
    return records;
  }

 private:
  const std::string python_ = BuildPath("otlp/bin/python");
  std::optional<LoopbackServer> receiver_;
};

inline constexpr const char* kLocksVault =
    "locked.files.deny = ['~/vault']\nlocked.forbid = ['docker']\n";
inline constexpr const char* kLocksSdk = "locked.files.deny = ['~/sdk']\n";

}  // namespace safehouse::test
