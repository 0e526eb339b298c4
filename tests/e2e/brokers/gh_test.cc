#include "sandbox/brokers/github/scope.h"
#include "tests/e2e/brokers/forge.h"

namespace safehouse::test {
namespace {

// The real gh refuses an answer with a field that it did not ask for, so each has only a few.
std::string AnswerAsGitHub(const gateway::HttpHead& request, const std::string& body) {
  if (request.target.find("/actions/runs") != std::string::npos)
    return R"({"total_count":1,"workflow_runs":[{"id":5,"display_title":"Nightly","workflow_id":1}]})";
  if (request.target.find("/actions/workflows") != std::string::npos)
    return R"({"workflows":[{"id":1,"name":"CI"}]})";
  const std::string pull =
      R"({"id":"PR_app","number":7,"title":"Mend","state":"OPEN","url":"https://git.example.test/corp/app/pull/7"})";
  const std::string repository =
      R"({"id":"R_app","name":"app","owner":{"login":"corp"},"hasIssuesEnabled":true,"viewerPermission":"WRITE","defaultBranchRef":{"name":"main"}})";
  const std::vector<std::pair<std::string, std::string>> answers{
      {R"("id":"PR_other")", R"({"node":{"repository":{"nameWithOwner":"corp/other"}}})"},
      {"query Owner", R"({"node":{"repository":{"nameWithOwner":"corp/app"}}})"},
      {"createPullRequest", R"({"createPullRequest":{"pullRequest":{"url":"made-pull"}}})"},
      {"createIssue", R"({"createIssue":{"issue":{"url":"made-issue"}}})"},
      {"addComment", R"({"addComment":{"commentEdge":{"node":{"url":"made-comment"}}}})"},
      {"PullRequestForBranch", R"({"repository":{"pullRequests":{"nodes":[]}}})"},
      {"PullRequestByNumber", Cat(R"({"repository":{"pullRequest":)", pull, "}}")},
      {"PullRequestList",
       Cat(R"({"repository":{"pullRequests":{"totalCount":1,"nodes":[)", pull, "]}}}")},
      {"PullRequestStatusChecks",
       R"({"node":{"statusCheckRollup":{"nodes":[{"commit":{"statusCheckRollup":{"contexts":{"nodes":[{"name":"build","status":"COMPLETED","conclusion":"SUCCESS"}]}}}}]}}})"},
      {"IssueByNumber", Cat(R"({"repository":{"hasIssuesEnabled":true,"issue":)", pull, "}}")},
      {"IssueList",
       Cat(R"({"repository":{"hasIssuesEnabled":true,"issues":{"totalCount":1,"nodes":[)", pull,
           "]}}}")},
      {"RepositoryInfo", Cat(R"({"repository":)", repository, "}")},
      {"RepositoryNetwork", Cat(R"({"viewer":{"login":"me"},"repo_000":)", repository, "}")}};
  for (const auto& [mark, data] : answers) {
    if (body.find(mark) != std::string::npos) return Cat(R"({"data":)", data, "}");
  }
  return R"({"data":{},"temp_clone_token": "CLONES"})";
}

class Gh : public Forge {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (IsSkipped()) return;
    REQUIRE_PROGRAM("gh");
    Clone("https");
    world.Write("~/.config/gh/config.yml", "version: '1'\naliases:\n  pulls: pr list\n");
    world.Write("~/.config/gh/hosts.yml",
                Cat("git.example.test:\n  user: me\n  oauth_token: ", kForgeToken, "\n"));
    api = AnswerAsGitHub;
  }
};

TEST_F(Gh, PullRequestsIssuesAndRunsWorkWithAPlaceholder) {
  for (const auto& [command, printed] : std::map<std::string, std::string>{
           {"pr create --head shared --base main --title Mend --body Text", "made-pull"},
           {"pr view 7", "Mend"},
           {"pulls", "Mend"},
           {"pr comment 7 --body Text", "made-comment"},
           {"pr checks 7", "build"},
           {"issue create --title Bug --body Text", "made-issue"},
           {"issue view 7", "Mend"},
           {"issue list", "Mend"},
           {"issue comment 7 --body Text", "made-comment"},
           {"run list", "Nightly"},
           {"auth token --hostname git.example.test", "safehouse-placeholder"},
           {"api repos/corp/app", R"("temp_clone_token": "")"}}) {
    EXPECT_TRUE(Exited(Run("gh " + command, "gh,git-remote"), 0, printed)) << command;
    EXPECT_THAT(world.Query({"denials", "--session", "last"}), IsEmpty()) << command;
  }
  EXPECT_TRUE(Exited(Run("bash -lc 'gh pr list'", "gh"), 0, "Mend"));
  EXPECT_THAT(Json(Records("http")).dump(), HasSubstr("/api/graphql"));
}

TEST_F(Gh, AllElseIsAQuestion) {
  for (
      const char* command :
      {"pr merge 7 --merge", "pr list -R git.example.test/corp/other", "secret list", "gist list",
       "api -X DELETE repos/corp/app", "api -X PATCH repos/corp/app/git/refs/heads/main -f sha=0",
       "api --hostname other.example.test user",
       R"(api graphql -f query='mutation{addComment(input:{subjectId:"PR_other",body:"x"}){clientMutationId}}')"}) {
    EXPECT_TRUE(Exited(Run(Cat("GH_ENTERPRISE_TOKEN=x gh ", command), "gh"), 1, "Safehouse: "))
        << command;
  }
  for (const char* sent :
       {"mergePullRequest", "DELETE", "PATCH", "secrets", "gists", "addComment", "other.example"})
    EXPECT_THAT(internet->Seen(), Not(HasSubstr(sent)));
  person.Follow();
  person.StartSession("out", "gh api -X DELETE repos/corp/app/git/refs/heads/old", "--enable gh");
  EXPECT_EQ(person.Answer("once")["target"],
            "call git.example.test: DELETE /api/v3/repos/corp/app/git/refs/heads/old");
  person.Await("out");
  EXPECT_THAT(internet->Seen(), HasSubstr("DELETE /api/v3/repos/corp/app/git/refs/heads/old"));
}

TEST_F(Gh, AnEnterpriseTokenGoesOnlyToItsOwnHost) {
  world.environment["GH_ENTERPRISE_TOKEN"] = "of-another-host";
  EXPECT_TRUE(Succeeded(Run("gh api --hostname git.example.test user", "gh")));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("of-another-host")));
}

bool Asks(const std::string& method, const std::string& path, const std::string& body = "") {
  v1::GitHubCall call;
  call.set_method(method);
  call.set_body(body);
  broker::JudgeGitHubCall(path, {"corp/app"}, call);
  return !call.why_ask().empty();
}

bool AsksAbout(const std::string& query) {
  return Asks("POST", "graphql", Json{{"query", query}}.dump());
}

TEST(GitHubScope, NoQueryLeavesTheRepositoryUnasked) {
  const std::string ours = R"(repository(owner:"Corp",name:"app"))";
  EXPECT_FALSE(
      AsksAbout("{x:" + ours +
                "{...f}} fragment f on Repository{issues(first:1){nodes{body author{login}}}}"));
  EXPECT_FALSE(
      AsksAbout(R"({search(type:ISSUE,query:"( bug ) repo:corp/app label:\"a b\""){nodes{id}}})"));
  for (const std::string& query :
       Strings{"{" + ours + "{owner{repositories(first:9){nodes{name}}}}}",
               "{" + ours + R"({owner{repository(name:"other"){description}}}})",
               "{" + ours + "{parent{issues{nodes{body}}}}}", "{" + ours + "{tempCloneToken}}",
               "{...f} fragment f on Query{viewer{gists{nodes{name}}}}",
               R"(query($h:String="other:main"){)" + ours +
                   "{defaultBranchRef{compare(headRef:$h){aheadBy}}}}",
               "{...f} fragment f on Query{...f}",
               R"({repository:repository(owner:"corp",name:"other"){id}})",
               R"(query($n:String="other"){repository(owner:"corp",name:$n){id}})",
               "{" + ours + "{id}} mutation B{deleteRef(input:{refId:\"x\"}){clientMutationId}}",
               R"(mutation($s:X=CLOSED){updateIssue(input:{id:"I_1",state:$s}){clientMutationId}})",
               R"({search(type:ISSUE,query:"repo:corp/app OR secret"){nodes{id}}})",
               R"({search(type:ISSUE,query:"\" repo:corp/app \" secret"){nodes{id}}})",
               std::string(100'000, '{')}) {
    EXPECT_TRUE(AsksAbout(query)) << query.substr(0, 200);
  }
}

TEST(GitHubScope, NoPathLeavesTheRepositoryUnasked) {
  EXPECT_FALSE(Asks("GET", "repos/corp/app/actions/runs/5/jobs?per_page=100"));
  EXPECT_FALSE(Asks("POST", "repos/corp/app/issues/7/comments", "{}"));
  for (const char* path :
       {"repos/corp/app/pulls/../../other/pulls", "repos/corp/app/pulls/%2e%2e/keys",
        "repos/corp/app-two/pulls", "repos/corp%2fapp/pulls", "repos/corp/app/actions/secrets",
        "user/repos", "repos/corp/app/compare/main...other:fork:main", "graphql?query=x"})
    EXPECT_TRUE(Asks("GET", path)) << path;
  for (const char* path : {"repos/corp/app/merges", "repos/corp/app/pulls/7/reviews",
                           "repos/corp/app/issues?_method=DELETE"})
    EXPECT_TRUE(Asks("POST", path, "{}")) << path;
}

}  // namespace
}  // namespace safehouse::test
