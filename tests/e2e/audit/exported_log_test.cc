#include <random>

#include "lib/audit/record_text.h"
#include "lib/base/sha256.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class ExportedLog : public WorldTest {
 protected:
  void SetUp() override {
    world.Write("~/closed", "");
    world.Write("~/other", "");
    for (const char* script : {"cat ~/closed ~/closed ~/other; touch made", "head ~/closed"}) {
      std::ignore = world.Confined(script);
    }
    ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    world.Setup("safehouse audit export >~/log");
  }

  [[nodiscard]] ProcessOutput Verify(const std::string& edit,
                                     const std::string& options = {}) const {
    return world.Host(Cat("<~/log ", edit, " | safehouse audit verify --file - ", options));
  }
};

TEST_F(ExportedLog, VerifiesWithoutADaemonHoweverItWasSaved) {
  const std::string head = world.Query({"audit", "verify"}).at(0)["head"];
  world.Setup("safehouse daemon stop");
  for (const char* edit : {"cat", "sed -e 's/$/\\r/' -e G", "jq -cS .", "tail -n +3", "sed 2p"}) {
    EXPECT_TRUE(Exited(Verify(edit, "--head " + head), 0, head)) << edit;
  }
  EXPECT_EQ(world.Safehouse({"daemon", "status"}).status, 1);
  EXPECT_TRUE(Exited(Verify("sed '$d'", "--head " + head), 1, "is not in this file"));
}

TEST_F(ExportedLog, NamesTheFirstRecordThatIsWrong) {
  EXPECT_TRUE(Exited(Verify("sed 3d"), 1, "record 3 is missing"));
  EXPECT_TRUE(Exited(Verify("sed '2{h;d};3G'"), 1, "record 2 is out of order"));
  EXPECT_TRUE(Exited(Verify("sed '1s/closed/opened/'"), 1, "record 1 was altered"));
  EXPECT_TRUE(Exited(Verify("jq -c 'del(.command)'"), 1, "record 1 was altered"));
  EXPECT_TRUE(Exited(Verify("head -c -30"), 1, "is unreadable"));
  EXPECT_TRUE(Exited(Verify("true"), 1, "record 1 is missing"));
  EXPECT_TRUE(Exited(Verify("jq -c 'del(.proof)'"), 125, "has no proof"));
  EXPECT_TRUE(Exited(Verify("safehouse audit export --format csv"), 125, "line 1 is no record"));
}

TEST_F(ExportedLog, OnlyARecordUpToTheKeptHeadExplainsAGap) {
  const Json last = world.Query({"audit", "export"}).back();
  AuditRecord forged{last["sequence"].get<int64_t>() + 1};
  v1::RecordBody::Retention::Erased& range = *forged.body.mutable_retention()->add_erased();
  range.set_first(3);
  range.set_last(3);
  forged.proof.set_previous_hash(
      Must(CaptureProcess(
               {{"python3", "-c", "import sys; sys.stdout.buffer.write(bytes.fromhex(sys.argv[1]))",
                 last["hash"]}}))
          .out);
  forged.proof.set_body(forged.body.SerializeAsString());
  forged.hash = ToHex(
      ChainHash(forged.proof.previous_hash(), Sha256(forged.proof.body()), {forged.sequence}));
  world.Write("~/log", world.Read("~/log") + RecordToJson(forged).Render() + "\n");
  EXPECT_TRUE(Exited(Verify("sed 3d"), 0, "vouches only for the records from 4 on"));
  EXPECT_TRUE(
      Exited(Verify("sed 3d", Cat("--head ", forged.sequence - 1, ":", last.value("hash", ""))), 1,
             "record 3 is missing"));
}

TEST_F(ExportedLog, NoChangedByteGoesUnnoticed) {
  const std::string log = world.Read("~/log");
  std::mt19937 random(
      19);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, so that a failure repeats
  for (int round = 0; round < 40; ++round) {
    std::string changed = log;
    char& byte = changed[random() % changed.size()];
    byte = byte == 'x' ? 'y' : 'x';
    EXPECT_NE(world.Safehouse({"audit", "verify", "--file", "-"}, changed).status, 0) << changed;
  }
}

TEST_F(ExportedLog, ASummaryGroupsByTargetAndRuleWithTheCommonestFirst) {
  if (kIsDarwin) GTEST_SKIP() << "the system log may fold repeats";
  const std::vector<Json> groups = world.Query({"denials", "--summary", "--since", "7d"});
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0]["target"], world.Path("~/closed"));
  EXPECT_EQ(groups[0]["count"], 3);
  EXPECT_EQ(groups[0]["sessions"], 2);
  EXPECT_EQ(groups[1]["count"], 1);
  EXPECT_EQ(world.Query({"denials", "--summary", "--session", "last"}).at(0)["count"], 1);
  EXPECT_THAT(world.Setup("safehouse denials --summary --limit 1"),
              ::testing::AllOf(HasSubstr("read ~/closed"), Not(HasSubstr("other"))));
  EXPECT_TRUE(Exited(world.Safehouse({"denials", "--summary", "--follow"}), 125, "--follow"));
}

}  // namespace

}  // namespace safehouse::test
