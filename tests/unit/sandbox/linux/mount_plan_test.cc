#include "sandbox/linux/mount_plan.h"

#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/resolution_draft.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

constexpr v1::Tier kFull = v1::TIER_FULL;
constexpr v1::Tier kBindsOnly = v1::TIER_BINDS_ONLY;

// Paths are relative to a scratch HOME, whose folder `p` is the granted workdir.
class MountPlanner : public ::testing::Test {
 protected:
  MountPlanner() {
    policy_.set_platform(v1::PLATFORM_LINUX);
    policy_.set_home(Path(""));
    policy_.set_workdir(Path("p"));
    Files({"p/code"});
    Rule(v1::FileRule::ALLOW, kGrantWrite, "p").set_layer(layer::kWorkdir);
  }

  std::string Path(std::string_view path) const {
    return NormalizePath(path, Must(RealPath(home_.path())));
  }
  void Files(const Strings& paths) const {
    for (const std::string& path : paths) PutFile(Path(path), "");
  }

  // Each rule is of a later layer than the one before.
  v1::FileRule& Rule(v1::FileRule::Effect effect, uint32_t access, std::string_view path) {
    const uint32_t rank = layer::kFlags + policy_.files_size();
    return *policy_.add_files() = MakeRule(effect, access, Path(path), rank, MakeOrigin("test"));
  }
  v1::FileRule& Deny(std::string_view path) { return Rule(v1::FileRule::DENY, kDenyAll, path); }
  v1::FileRule& Read(std::string_view path) { return Rule(v1::FileRule::ALLOW, kGrantRead, path); }
  v1::FileRule& Secret(std::string_view path) {
    v1::FileRule& rule = Deny(path);
    rule.mutable_origin()->set_source("builtin:test");
    rule.mutable_origin()->set_lifted_by("project-secrets");
    return rule;
  }

  ResolvedPolicy Resolved() const {
    CompiledPolicy compiled;
    *compiled->mutable_policy() = policy_;
    return ResolutionDraft(options_, std::move(compiled)).Finish();
  }

  // The plan within HOME: "KIND path" for each mount, then "guard path" for each rename guard.
  Strings Plan(v1::Tier tier) const {
    const MountPlan plan = Must(PlanMounts(Resolved(), tier));
    Strings lines;
    for (const auto& [path, mount] : plan.table.mounts()) {
      if (!IsWithin(path, policy_.home())) continue;
      lines.push_back(
          Cat(v1::Mount::Kind_Name(mount.kind()), " ", RelativeTo(path, policy_.home())));
    }
    for (const std::string& path : plan.rename_guards) {
      lines.push_back(Cat("guard ", RelativeTo(path, policy_.home())));
    }
    return lines;
  }

  ScratchDirectory home_;
  v1::Policy policy_;
  LaunchOptions options_;
};

TEST_F(MountPlanner, BindsEachGrantThatDiffersFromItsParent) {
  Files({"lib/a", "p/sub/b"});
  Read("lib");
  Read("missing");
  Rule(v1::FileRule::ALLOW, kGrantWrite, "p/sub");
  for (const v1::Tier tier : {kFull, kBindsOnly}) {
    EXPECT_THAT(Plan(tier), ElementsAre("READ_ONLY lib", "WRITABLE p"));
  }
}

TEST_F(MountPlanner, MasksADenyAndGuardsEachFolderAboveItOnce) {
  Files({"p/a/b/one", "p/a/b/two", "p/a/kept"});
  Deny("p/a/b/one");
  Deny("p/a/b/two");
  Rule(v1::FileRule::DENY, kDenyWrite, "p/a/kept");
  for (const v1::Tier tier : {kFull, kBindsOnly}) {
    EXPECT_THAT(Plan(tier), ElementsAre("WRITABLE p", "ROOT p/a/b/one", "ROOT p/a/b/two",
                                        "READ_ONLY p/a/kept", "guard p/a", "guard p/a/b"));
  }
}

TEST_F(MountPlanner, GuardsTheFoldersAboveADenyThatIsNotThereYet) {
  Files({"p/a/x"});
  Deny("p/a/later/secret");
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p", "guard p/a"));
}

TEST_F(MountPlanner, BindsAGrantInsideAMask) {
  Files({"p/data/public/x"});
  Deny("p/data");
  Read("p/data/public");
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p", "ROOT p/data", "READ_ONLY p/data/public"));
}

TEST_F(MountPlanner, NeverBindsThroughALinkAndGuardsADeniedOne) {
  Files({"private/key"});
  ASSERT_EQ(symlink("../private", Path("p/link").c_str()), 0);
  Read("p/link/key");
  Deny("p/link");
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p", "guard p/link"));
}

TEST_F(MountPlanner, BindsASingleFileOnlyWithoutFuse) {
  Files({"settings"});
  Rule(v1::FileRule::ALLOW, kGrantWrite, "settings");
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p"));
  EXPECT_THAT(Plan(kBindsOnly), ElementsAre("WRITABLE p", "WRITABLE settings"));
}

TEST_F(MountPlanner, ServesGitsDirectoryByNameAndBindsItsBulk) {
  Files({"p/.git/config", "p/.git/objects/x", "p/.git/refs/x"});
  policy_.add_git_directories(Path("p/.git"));
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p", "ROOT p/.git", "WRITABLE p/.git/objects",
                                       "WRITABLE p/.git/refs"));
  EXPECT_THAT(Plan(kBindsOnly), ElementsAre("WRITABLE p"));
  options_.exact = true;
  EXPECT_THAT(Plan(kFull), IsEmpty());
}

TEST_F(MountPlanner, BindsOnlyTheUniformPartsOfATreeWithAPatternInIt) {
  Files({"lib/plain/x", "lib/keys/x"});
  Read("lib");
  Deny("lib/keys").set_pattern("*.pem");
  EXPECT_THAT(Plan(kFull), ElementsAre("READ_ONLY lib/plain", "WRITABLE p"));
}

TEST_F(MountPlanner, AFolderWithASimilarNameSharesNoRules) {
  Files({"lib/x", "lib-keys/x", "lib0/x"});
  for (const char* folder : {"lib", "lib-keys", "lib0"}) Read(folder);
  for (const char* folder : {"lib-keys", "lib0"}) Deny(folder).set_pattern("*.pem");
  EXPECT_THAT(Plan(kFull), ElementsAre("READ_ONLY lib", "WRITABLE p"));
}

TEST_F(MountPlanner, AnotherWorktreeCostsNoMountWithFuse) {
  Files({"tree/src/x", "tree/node_modules/x"});
  Read("tree").mutable_origin()->set_source("builtin:git");
  v1::FileRule& secrets = Secret("tree");
  secrets.set_pattern("**/.env");
  secrets.add_except("**/node_modules");
  EXPECT_THAT(Plan(kFull), ElementsAre("WRITABLE p"));
  EXPECT_THAT(Plan(kBindsOnly), ElementsAre("WRITABLE p", "READ_ONLY tree"));
}

TEST_F(MountPlanner, ServesTheDeepestFolderWithOverAThousandSecretsByName) {
  const auto add = [&](const std::string& path) {
    Files({path});
    Secret(path);
  };
  add("p/.env");
  for (int i = 0; i < 1000; ++i) add(Cat("p/a/tenants/", i, "/.env"));
  // The project as a whole has one too many.
  EXPECT_THAT(Plan(kFull), IsEmpty());
  add("p/a/tenants/.env");
  EXPECT_THAT(Plan(kFull),
              ElementsAre("WRITABLE p", "ROOT p/.env", "ROOT p/a/tenants", "guard p/a"));
  // The project's bind, a mask for each secret, and a guard for each folder.
  EXPECT_EQ(Plan(kBindsOnly).size(), 1 + 1002 + 1002);
}

TEST_F(MountPlanner, RefusesADenyThatNoMountCouldEnforce) {
  Deny("/dev/null");
  EXPECT_THAT(ErrorOf(PlanMounts(Resolved(), kFull)), HasSubstr("cannot be enforced"));
}

TEST_F(MountPlanner, KeepsTopLevelLinksInThePlanAndLeavesThePolicyAlone) {
  if (FileType("/bin") != S_IFLNK) GTEST_SKIP() << "/bin is no link here";
  Read("/");
  const ResolvedPolicy resolved = Resolved();
  EXPECT_EQ(Must(PlanMounts(resolved, kBindsOnly)).links.at("/bin"), ReadLink("/bin"));
  EXPECT_THAT(resolved.policy().links(), IsEmpty());
}

}  // namespace
}  // namespace safehouse::test
