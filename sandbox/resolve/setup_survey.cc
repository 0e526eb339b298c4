#include "sandbox/resolve/setup_survey.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "sandbox/resolve/setup_secrets.h"

namespace safehouse {
namespace {

constexpr size_t kMaxSurveyedFolders = 64;
constexpr size_t kMaxSurveyedEntries = 2000;
constexpr size_t kMaxSurveyedText = 8 * kMebibyte;

// Each fact in the memory is one of these letters, then a path.
constexpr char kStampFact = 'i';  // the path is followed by a line feed and its identity
constexpr char kLinkFact = 'l';   // and here by the link's target
constexpr char kSecretFact = 's';
constexpr char kProgramFact = 'x';
constexpr char kUnseenFact = 'u';

std::string StampOf(const std::string& path) {
  struct stat status {};
  lstat(path.c_str(), &status);
  return Cat(kStampFact, path, "\n", FileIdentity(status));
}

bool IsStale(const std::string& fact) {
  return fact[0] == kStampFact && fact != StampOf(fact.substr(1, fact.rfind('\n') - 1));
}

Strings SurveyAnew(const std::string& root) {
  Strings facts{StampOf(root)};
  Strings queue{root};
  size_t folders = 0;
  size_t text = 0;
  bool has_program = false;
  bool is_complete = true;
  for (size_t i = 0; i < queue.size(); ++i) {
    const std::string path = queue[i];
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    // Safehouse's own programs have their rules already.
    has_program |= !BaseName(path).starts_with("safehouse") && ParentOf(path) == root &&
                   !S_ISDIR(status.st_mode) && (status.st_mode & S_IXUSR);
    const bool may_read = text < kMaxSurveyedText;
    is_complete &= may_read;
    if (BaseName(path) == ".git" ||
        (S_ISREG(status.st_mode) && (may_read ? SetupFileHoldsSecret(path, status.st_mode, &text)
                                              : IsSecretFileName(BaseName(path))))) {
      facts.push_back(kSecretFact + path);
    } else if (S_ISLNK(status.st_mode)) {
      const std::string target = NormalizePath(ReadLink(path).value_or(""), ParentOf(path));
      if (!IsWithin(target, root)) facts.push_back(Cat(kLinkFact, path, "\n", target));
    } else if (S_ISDIR(status.st_mode) && ++folders > kMaxSurveyedFolders) {
      is_complete = false;
    } else if (S_ISDIR(status.st_mode)) {
      if (i > 0) facts.push_back(StampOf(path));
      const auto entries = ListDirectory(path);
      is_complete &= entries && queue.size() + entries->size() <= kMaxSurveyedEntries;
      for (size_t n = 0; entries && n < entries->size() && queue.size() < kMaxSurveyedEntries;
           ++n) {
        queue.push_back(JoinPath(path, (*entries)[n].name));
      }
    }
  }
  if (has_program) facts.push_back(kProgramFact + root);
  if (!is_complete) facts.push_back(kUnseenFact + root);
  return facts;
}

Strings SurveyTopAnew(const std::string& root) {
  Strings facts{StampOf(root)};
  for (const auto& entry : ListDirectory(root).value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == S_IFREG && IsSecretFileName(entry.name)) {
      facts.push_back(kSecretFact + JoinPath(root, entry.name));
    }
  }
  return facts;
}

SetupSurvey RecallOrSurvey(std::string_view kind, const std::string& path, SetupMemory& memory,
                           Strings (*survey_anew)(const std::string&)) {
  const std::string subject = Cat(kind, " ", path);
  const Strings& facts = memory.Recall(subject);
  if (facts.empty() || std::ranges::any_of(facts, IsStale)) {
    memory.Remember(subject, survey_anew(path));
  }
  SetupSurvey survey;
  for (const std::string& fact : facts) {
    const size_t end = fact.rfind('\n');
    if (fact[0] == kSecretFact) survey.secrets.push_back(fact.substr(1));
    if (fact[0] == kLinkFact)
      survey.links.push_back({fact.substr(1, end - 1), fact.substr(end + 1)});
    survey.has_program |= fact[0] == kProgramFact;
    survey.is_complete &= fact[0] != kUnseenFact;
  }
  return survey;
}

}  // namespace

SetupSurvey SurveySetup(const std::string& path, SetupMemory& memory) {
  return RecallOrSurvey("survey", path, memory, SurveyAnew);
}

Strings SecretsNamedAtTop(const std::string& folder, SetupMemory& memory) {
  return RecallOrSurvey("top", folder, memory, SurveyTopAnew).secrets;
}

}  // namespace safehouse
