#include "sandbox/brokers/github/scope.h"

#include "lib/base/percent.h"
#include "sandbox/brokers/github/graphql.h"

namespace safehouse::broker {
namespace {

constexpr size_t kMostVisits = 50'000;
constexpr int kDeepestSelection = 100;
constexpr int kMostNodeIds = 20;

constexpr std::string_view kReadableAnywhere = "user meta rate_limit";
constexpr std::string_view kReadablePaths =
    "pulls issues commits compare branches tags labels milestones assignees readme releases "
    "statuses check-runs check-suites actions/runs actions/jobs actions/workflows";
constexpr std::string_view kWritablePaths =
    "pulls issues issues/N/comments issues/N/labels pulls/N/comments pulls/N/comments/N/replies "
    "pulls/N/requested_reviewers";

// From something in a repository, these lead to something else in it.
constexpr std::string_view kInnerFields =
    "issueTypes nodes edges node pageInfo pullRequest pullRequests issue issues issueOrPullRequest "
    "comments "
    "commentEdge reviews latestReviews reviewThreads reviewRequests labels label milestone "
    "milestones "
    "commits commit mergeCommit potentialMergeCommit authors files reactionGroups "
    "statusCheckRollup "
    "contexts checkRunCountsByState statusContextCountsByState checkSuite workflowRun workflow "
    "baseRef defaultBranchRef branchProtectionRule compare autoMergeRequest issueTemplates "
    "pullRequestTemplates issueType subIssuesSummary releases latestRelease";
// Any other field may lead out of it, such as to an author or a fork. There, only these are read.
constexpr std::string_view kOuterFields =
    "sshUrl mergeCommitAllowed rebaseMergeAllowed squashMergeAllowed __typename id databaseId "
    "login name nameWithOwner slug number title url state isPrivate "
    "viewerPermission hasIssuesEnabled hasWikiEnabled description totalCount nodes pageInfo "
    "hasNextPage "
    "endCursor owner organization repository defaultBranchRef project column fieldValueByName "
    "optionId";

// Each with the input that names what it changes.
constexpr std::string_view kMutations =
    "updateIssueComment:id removeLabelsFromLabelable:labelableId "
    "replaceActorsForAssignable:assignableId "
    "requestReviewsByLogin:pullRequestId convertPullRequestToDraft:pullRequestId "
    "createPullRequest:repositoryId createIssue:repositoryId addComment:subjectId "
    "updatePullRequest:pullRequestId updateIssue:id addLabelsToLabelable:labelableId "
    "requestReviews:pullRequestId markPullRequestReadyForReview:pullRequestId";
constexpr std::string_view kMutationInputs =
    "actorIds actorLogins userLogins botLogins teamSlugs title body draft maintainerCanModify "
    "issueTemplate labelIds assigneeIds milestoneId userIds "
    "teamIds union clientMutationId";

bool IsAmong(std::string_view names, std::string_view name) {
  return Contains(Split(names, ' '), name);
}

std::string TextIn(const nlohmann::json& object, const std::string& key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

// True if every result has to be in one of `repositories`.
bool IsSearchWithin(std::string_view query, const Strings& repositories) {
  std::string bare;
  int depth = 0;
  const std::vector<std::string_view> parts = Split(query, '"');
  for (size_t i = 0; i < parts.size(); i += 2) bare += Cat(i == 0 ? "" : "x", parts[i]);
  bool is_tied = false;
  for (const std::string& word : SplitList(ToLower(bare), ' ')) {
    const bool is_ours = word.starts_with("repo:") && Contains(repositories, word.substr(5));
    is_tied |= is_ours && depth == 0;
    depth += static_cast<int>(std::ranges::count(word, '(') - std::ranges::count(word, ')'));
    const auto widens = [&](std::string_view sign) { return word.find(sign) != std::string::npos; };
    if (!is_ours && std::ranges::any_of(Split("repo: org: user: owner: \\ \t \n \r", ' '), widens))
      return false;
  }
  // With these, a part of the search could stand without the repository.
  return is_tied && parts.size() % 2 == 1 && bare.find("OR") == std::string::npos &&
         bare.find("NOT") == std::string::npos;
}

class GraphQlJudge {
 public:
  enum class Place { kQuery, kMutation, kInside, kOutside };

  GraphQlJudge(const GraphQlDocument& document, const Strings& repositories, v1::GitHubCall& call)
      : document_(document), repositories_(repositories), call_(call) {}

  Result<> Visit(const Selection& selection, Place place, int depth = 0) {
    if (++visits_ > kMostVisits || depth > kDeepestSelection)
      return Fail("its GraphQL is too large");
    if (!selection.fragment.empty()) {
      const auto fragment = document_.fragments.find(selection.fragment);
      if (fragment == document_.fragments.end()) return Fail("its GraphQL is not understood");
      TRY(Visit(fragment->second, place, depth + 1));
    }
    if (place == Place::kQuery && IsAmong("__type __schema __typename rateLimit", selection.field))
      return {};
    if (!selection.field.empty()) place = TRY(Enter(selection, place));
    for (const Selection& child : selection.children) TRY(Visit(child, place, depth + 1));
    return {};
  }

 private:
  Result<Place> Enter(const Selection& selection, Place place) {
    const std::string& field = selection.field;
    if (place == Place::kMutation) return EnterMutation(selection);
    if (place == Place::kQuery) return EnterQuery(selection);
    // With arguments, an outer field such as `repository` could name any other.
    const bool is_harmless = IsAmong(kOuterFields, field) &&
                             (selection.arguments.empty() || field == "fieldValueByName");
    // A colon names a fork, and "$" is a variable that takes its default.
    const std::string head(TextIn(selection.arguments, "headRef"));
    if (field == "tempCloneToken" || Contains(head, ':') || head == "$" ||
        (place == Place::kOutside && !is_harmless))
      return Fail(Cat("`", field, "` cannot be tied to this project's repositories"));
    return place == Place::kInside && IsAmong(kInnerFields, field) ? Place::kInside
                                                                   : Place::kOutside;
  }

  Result<Place> EnterQuery(const Selection& selection) {
    const nlohmann::json& given = selection.arguments;
    if (selection.field == "viewer") return Place::kOutside;
    if (selection.field == "node") return EnterNode(TextIn(given, "id"));
    const std::string named = ToLower(Cat(TextIn(given, "owner"), "/", TextIn(given, "name")));
    if ((selection.field == "repository" && Contains(repositories_, named)) ||
        (selection.field == "search" && TextIn(given, "type").starts_with("ISSUE") &&
         IsSearchWithin(TextIn(given, "query"), repositories_))) {
      return Place::kInside;
    }
    return Fail(Cat("`", selection.field, "` cannot be tied to this project's repositories"));
  }

  Result<Place> EnterMutation(const Selection& selection) {
    const nlohmann::json input = selection.arguments.value("input", nlohmann::json());
    const Failure beyond = Fail(
        Cat("`", selection.field, "` is more than writing a pull request, an issue or a comment"));
    for (const std::string_view known : Split(kMutations, ' ')) {
      if (!known.starts_with(selection.field + ":") || !input.is_object()) continue;
      const std::string subject(known.substr(known.find(':') + 1));
      for (const auto& [key, value] : input.items()) {
        const bool names_branch =
            selection.field == "createPullRequest" && key.ends_with("RefName");
        if (key != subject && !value.empty() && !names_branch && !IsAmong(kMutationInputs, key))
          return beyond;
      }
      return EnterNode(TextIn(input, subject));
    }
    return beyond;
  }

  // Only the server knows what an id stands for, so the broker asks it.
  Result<Place> EnterNode(const std::string& id) {
    if (!IsAsciiWord(id, "_-=+/") || call_.node_ids_size() == kMostNodeIds)
      return Fail("an id cannot be tied to this project's repositories");
    call_.add_node_ids(id);
    return Place::kInside;
  }

  const GraphQlDocument& document_;
  const Strings& repositories_;
  v1::GitHubCall& call_;
  size_t visits_ = 0;
};

Result<> JudgeGraphQl(const Strings& repositories, v1::GitHubCall& call) {
  // The library would overflow the stack on a deep value.
  bool is_too_deep = false;
  const auto watch = [&](int depth, auto /*event*/, auto& /*value*/) {
    return !(is_too_deep |= depth > kDeepestSelection);
  };
  const auto body = nlohmann::json::parse(call.body(), watch, /*allow_exceptions=*/false);
  if (is_too_deep || !body.is_object()) return Fail("its GraphQL is not understood");
  const nlohmann::json variables = body.value("variables", nlohmann::json());
  if (!variables.is_object() && !variables.is_null()) return Fail("its GraphQL is not understood");
  nlohmann::json sent{{"query", TextIn(body, "query")}, {"variables", variables}};
  if (body.contains("operationName")) sent["operationName"] = TextIn(body, "operationName");
  call.set_body(sent.dump());
  const GraphQlDocument document = TRY(ParseGraphQl(TextIn(body, "query"), variables));
  call.set_only_reads(document.mutations.empty());
  GraphQlJudge judge(document, repositories, call);
  for (const Selection& mutation : document.mutations)
    TRY(judge.Visit(mutation, GraphQlJudge::Place::kMutation));
  for (const Selection& query : document.queries)
    TRY(judge.Visit(query, GraphQlJudge::Place::kQuery));
  return {};
}

Result<> JudgeRest(std::string_view target, const Strings& repositories, v1::GitHubCall& call) {
  const std::string path = PercentDecoded(target.substr(0, target.find('?')));
  const bool reads = call.method() == "GET" && call.body().empty();
  call.set_only_reads(reads && !path.starts_with("graphql"));
  if (reads && (path.empty() || IsAmong(kReadableAnywhere, path))) return {};
  Strings parts =
      Mapped(Split(ToLower(path), '/'), [](std::string_view part) { return Cat(part); });
  // With a colon, a ref is a fork's.
  const auto is_odd = [](const std::string& part) {
    return part.empty() || part == "." || part == ".." ||
           part.find_first_of("\\:") != std::string::npos;
  };
  if (parts.size() < 3 || parts[0] != "repos" ||
      !Contains(repositories, Cat(parts[1], "/", parts[2])) || std::ranges::any_of(parts, is_odd) ||
      !ToLower(target).starts_with(Cat("repos/", parts[1], "/", parts[2]))) {
    return Fail("it cannot be tied to this project's repositories");
  }
  parts.erase(parts.begin(), parts.begin() + 3);
  std::ranges::replace_if(
      parts, [](const std::string& part) { return ParseInteger(part).has_value(); }, "N");
  const std::string rest = Join(parts, "/");
  const auto holds_it = [&](std::string_view area) {
    return (rest + "/").starts_with(Cat(area, "/"));
  };
  if (reads ? rest.empty() || std::ranges::any_of(Split(kReadablePaths, ' '), holds_it)
            : call.method() == "POST" && IsAmong(kWritablePaths, rest) && !Contains(target, '?')) {
    return {};
  }
  return Fail("it is more than reading, or writing a pull request, an issue or a comment");
}

}  // namespace

void JudgeGitHubCall(std::string_view path, const Strings& repositories, v1::GitHubCall& call) {
  const Result<> judged = path == "graphql" && call.method() == "POST"
                              ? JudgeGraphQl(repositories, call)
                              : JudgeRest(path, repositories, call);
  if (!judged) call.set_why_ask(judged.error().cause.substr(0, 200));
}

}  // namespace safehouse::broker
