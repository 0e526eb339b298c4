#include <rapidcheck.h>

#include "lib/base/process.h"
#include "lib/compiler/team/manifest.h"
#include "lib/compiler/team/verify.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

class Minisign : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!FindProgram("minisign", GetVariable("PATH"))) GTEST_SKIP() << "minisign is not installed";
    PutFile(scratch / "m", "message");
  }
  [[nodiscard]] int Run(Strings arguments, const std::string& input = {}) const {
    arguments.insert(arguments.begin(), "minisign");
    return Must(CaptureProcess({arguments, {}, scratch.path(), {}, true}, {input})).status;
  }
  std::string Read(std::string_view name) const { return Must(ReadFile(scratch / name)); }

  ScratchDirectory scratch;
};

TEST_F(Minisign, VerifiesOurSignaturesAndSignsWithOurKeys) {
  const SecretKey key = Must(SecretKey::Generate());
  PutFile(scratch / "k.pub", key.public_key().FileText());
  PutFile(scratch / "m.minisig", key.Sign("message", "a comment"));
  EXPECT_EQ(Run({"-V", "-p", "k.pub", "-m", "m"}), 0);
  PutFile(scratch / "m.minisig", key.Sign("another", "a comment"));
  EXPECT_EQ(Run({"-V", "-p", "k.pub", "-m", "m"}), 1);
  for (const std::string passphrase : {"", "open sesame"}) {
    PutFile(scratch / "k", Must(key.FileText(passphrase, {32768, 1 << 20})));
    ASSERT_EQ(Run({"-S", "-s", "k", "-m", "m"}, passphrase + "\n"), 0);
    EXPECT_EQ(ErrorOf(key.public_key().Verify("message", Read("m.minisig"))), "");
    EXPECT_EQ(Must(SecretKey::Parse(Read("k"), passphrase)).public_key(), key.public_key());
  }
  EXPECT_THAT(ErrorOf(SecretKey::Parse(Read("k"), "guess")), HasSubstr("wrong passphrase"));
}

TEST_F(Minisign, MakesKeysAndSignaturesThatWeRead) {
  ASSERT_EQ(Run({"-G", "-W", "-p", "k.pub", "-s", "k"}), 0);
  const PublicKey key = Must(PublicKey::Parse(Read("k.pub")));
  EXPECT_EQ(Must(SecretKey::Parse(Read("k"), "")).public_key(), key);
  EXPECT_THAT(Read("k.pub"), HasSubstr(key.IdText().substr(4)));
  EXPECT_THAT(ErrorOf(PublicKey::Parse(Read("k"))), HasSubstr("that is a secret key"));
  for (const char* mode : {"-S", "-Sl"}) {
    ASSERT_EQ(Run({mode, "-s", "k", "-m", "m", "-t", "trusted words"}), 0);
    std::string signature = Read("m.minisig");
    EXPECT_EQ(ErrorOf(key.Verify("message", signature)), "");
    EXPECT_NE(ErrorOf(key.Verify("massage", signature)), "");
    signature[signature.find("words")] = 'c';
    EXPECT_NE(ErrorOf(key.Verify("message", signature)), "");
  }
}

SetFiles SignedSet(const SecretKey& key, int64_t version, SetFiles files = {}) {
  files["team.toml"] = Cat("name = 'acme'\nversion = ", version, "\n");
  files["policies/data.toml"] = "files.read = ['/data']\n";
  const std::string manifest = Manifest::Of(Must(ReadTeamSet(files)), files).Text();
  files["team.manifest"] = manifest;
  files["team.manifest.minisig"] = key.Sign(manifest, "test");
  return files;
}

SetFiles Handover(const SecretKey& from, const SecretKey& to, int64_t version, SetFiles files = {},
                  const std::string& team = "acme") {
  const KeyRotation rotation{team, version, to.public_key()};
  files[rotation.Path()] = rotation.Text();
  files[rotation.Path() + ".minisig"] = from.Sign(rotation.Text(), "test");
  return files;
}

Result<VerifiedSet> Verify(const SetFiles& files, const SetTrust& trust) {
  v1::FetchedSet fetched;
  for (const auto& [path, content] : files) {
    v1::FetchedSet::File& file = *fetched.add_files();
    file.set_path(path);
    file.set_content(content);
  }
  return VerifySet(fetched, trust);
}

TEST(SetVerification, NoChangedOrMissingByteOfASetGoesUnnoticed) {
  const SecretKey key = Must(SecretKey::Generate());
  const SetFiles good = SignedSet(key, 2);
  ASSERT_EQ(ErrorOf(Verify(good, {key.public_key()})), "");
  EXPECT_TRUE(rc::check([&] {
    SetFiles files = good;
    std::string& content =
        files[*rc::gen::element<std::string>("team.toml", "policies/data.toml", "team.manifest")];
    const size_t at = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, content.size()));
    if (*rc::gen::arbitrary<bool>()) {
      content.resize(at);
    } else {
      content[at] = static_cast<char>(content[at] ^ (1 << *rc::gen::inRange(0, 8)));
    }
    RC_ASSERT(!Verify(files, {key.public_key()}).has_value());
  }));
}

TEST(SetVerification, RefusesPathsThatLeaveTheSetEvenIfSigned) {
  const SecretKey key = Must(SecretKey::Generate());
  for (const char* path : {"../x", "a/../../x", "/etc/x", "a//b", "a%2fb", "a\\b", "TEAM.toml"}) {
    EXPECT_THAT(ErrorOf(Verify(SignedSet(key, 1, {{path, ""}}), {key.public_key()})),
                ::testing::AnyOf(HasSubstr("cannot be a path"), HasSubstr("twice")))
        << path;
  }
}

TEST(SetVerification, FollowsRotationsOnlyForwardsAndOnlyFromThePinnedKey) {
  const SecretKey a = Must(SecretKey::Generate());
  const SecretKey b = Must(SecretKey::Generate());
  const SecretKey c = Must(SecretKey::Generate());
  const SetFiles chain = Handover(b, c, 10, Handover(a, b, 9));
  const auto error = [](const SetFiles& files, const SecretKey& pinned, int64_t version) {
    return ErrorOf(Verify(files, {pinned.public_key(), "acme", version}));
  };
  EXPECT_EQ(Must(Verify(SignedSet(c, 10, chain), {a.public_key()})).key, c.public_key());
  EXPECT_EQ(error(SignedSet(c, 11, chain), b, 9), "");
  EXPECT_EQ(error(SignedSet(c, 11, chain), c, 10), "");
  const auto wrong_key = HasSubstr("signed by key");
  EXPECT_THAT(error(SignedSet(a, 11, chain), a, 8), wrong_key) << "a retired key";
  EXPECT_THAT(error(SignedSet(b, 11, Handover(b, b, 11)), a, 8), wrong_key) << "self-appointed";
  EXPECT_THAT(error(SignedSet(b, 11, Handover(a, b, 9)), a, 10), wrong_key) << "replayed";
  EXPECT_THAT(error(SignedSet(b, 11, Handover(a, b, 9, {}, "other")), a, 8), wrong_key);
}

TEST(Manifests, AskForAnUpgradeOnlyIfTheirFormatIsNewer) {
  const auto error = [](std::string_view format) {
    return ErrorOf(Manifest::Parse(Cat("safehouse-team-set ", format, "\nteam acme\nversion 1\n",
                                       std::string(64, '0'), "  team.toml\n")));
  };
  for (const char* known : {"1", "2"}) EXPECT_EQ(error(known), "");
  for (const char* newer : {"3", "10"}) EXPECT_THAT(error(newer), HasSubstr("upgrade Safehouse"));
  for (const char* damaged : {"1 ", "1\t", " 1", "", "0", "one"}) {
    EXPECT_THAT(error(damaged), HasSubstr("its header is damaged")) << damaged;
    EXPECT_THAT(error(damaged), HasSubstr("safehouse team sign")) << damaged;
  }
}

TEST(SetSources, AreToldApartAndNeverReadAsOptionsOrCommands) {
  using Kind = SetSource::Kind;
  for (const char* url :
       {"git@example.com:a/b.git", "ssh://git@example.com:2222/a", "git+/srv/a",
        "https://example.com/a.git", "git+https://example.com/a", "file:///srv/a"}) {
    EXPECT_EQ(Must(SetSource::Parse(url)).kind, Kind::kGit) << url;
  }
  EXPECT_EQ(Must(SetSource::Parse("https://example.com/a/")).kind, Kind::kHttps);
  EXPECT_EQ(Must(SetSource::Parse("/srv/a#b")).location, "/srv/a#b");
  EXPECT_EQ(Must(SetSource::Parse("https://example.com/a#main:ops/set")).folder, "ops/set");
  for (const char* url : {"http://example.com/a", "ext::sh -c x", "--upload-pack=x:y", "relative",
                          "https://ann:secret@example.com/a", "file:///a#main:../x"}) {
    EXPECT_THAT(ErrorOf(SetSource::Parse(url)),
                ::testing::AllOf(Not(IsEmpty()), Not(HasSubstr("secret"))))
        << url;
  }
}

}  // namespace
}  // namespace safehouse::test
