#include "tests/unit/lib/compiler/compiled.h"

namespace safehouse::test {
namespace {

TEST(ProjectFile, NarrowsAtOnceAndWidensOnlyWhenApproved) {
  const std::string text =
      "enable = ['docker']\nfiles = { read = ['~/.aws'], deny = ['./data'], quiet = ['~'] }\n"
      "env = { pass = ['TOKEN'], set = { A = '1' } }";
  Launch launch;
  launch.Project(text);
  EXPECT_FALSE(launch.Reads("data/x"));
  EXPECT_FALSE(launch.Reads("~/.aws/config"));
  const v1::Policy waiting = launch.Policy();
  EXPECT_FALSE(HasModule(waiting, "docker"));
  EXPECT_EQ(waiting.files_size(), Launch().Policy().files_size() + 1);
  EXPECT_FALSE(Contains(waiting.environment().pass(), "TOKEN"));
  EXPECT_EQ(waiting.environment().set().count("A"), 0);
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("not approved")));
  launch.governance.project.approved = text;
  EXPECT_TRUE(launch.Reads("~/.aws/config"));
  EXPECT_THAT(launch.Warnings(), IsEmpty());
}

TEST(ProjectFile, TheApprovedVersionOutlastsAnEditAndADeletion) {
  Launch launch;
  launch.governance.project.approved = "files = { read = ['/a'], deny = ['./x'] }";
  launch.Project("# tidied\r\n[files]\r\nread = ['/a']\r\ndeny = ['./x', './y']\r\n");
  EXPECT_THAT(launch.Warnings(), IsEmpty());
  launch.Project("files = { read = ['/b'], deny = ['./y'] }");
  EXPECT_TRUE(launch.Reads("/a"));
  EXPECT_FALSE(launch.Reads("/b") || launch.Reads("x") || launch.Reads("y"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("approved version stays in force")));
  launch.request.clear_project_policy();
  EXPECT_TRUE(launch.Reads("/a") && !launch.Reads("x"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("was deleted")));
}

TEST(ProjectFile, AnUnapprovedAllowlistOnlyEverReplacesAnOpenNetwork) {
  const std::string first = "network = { mode = 'allowlist', allow = ['a.example.com'] }";
  const auto project = [&] { return Launch().Project(first); };
  EXPECT_TRUE(project().Reaches("a.example.com"));
  EXPECT_FALSE(project().Reaches("b.example.com"));
  EXPECT_THAT(project().Warnings(), IsEmpty());
  for (const char* own : {"mode = 'off'", "mode = 'allowlist'", "deny = ['a.example.com']"}) {
    EXPECT_FALSE(project().User(Cat("[network]\n", own)).Reaches("a.example.com")) << own;
  }
  Launch flagged = project();
  flagged.request.add_allow_hosts("c.example.com");
  EXPECT_FALSE(flagged.Reaches("a.example.com"));
  EXPECT_THAT(flagged.Warnings(), ElementsAre(HasSubstr("not approved")));
  Launch edited;
  edited.governance.project.held = {first};
  edited.Project("network = { mode = 'allowlist', allow = ['a.example.com', 'b.example.com'] }");
  EXPECT_TRUE(edited.Reaches("a.example.com") && !edited.Reaches("b.example.com"));
  EXPECT_FALSE(edited.Project("network.mode = 'open'").Reaches("b.example.com"));
}

}  // namespace
}  // namespace safehouse::test
