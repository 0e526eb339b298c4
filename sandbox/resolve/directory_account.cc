#include "sandbox/resolve/directory_account.h"

#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"

namespace safehouse {
namespace {

// The file is the question that was asked, then the account's two parts, with null bytes between.
std::string AccountFile(std::string_view state_directory) {
  return Cat(state_directory, "/projects-v1/account-1-", getuid());
}

bool IsLocalAccount() {
  const std::string accounts = ReadFile("/etc/passwd", 16 * kMebibyte).value_or("");
  const std::string uid = Cat(getuid());
  return std::ranges::any_of(SplitLines(accounts), [&](std::string_view line) {
    const std::vector<std::string_view> fields = Split(line, ':');
    return fields.size() > 2 && fields[2] == uid;
  });
}

Strings OwnGroups() {
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  groups.resize(
      static_cast<size_t>(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  if (!Contains(groups, getgid())) groups.push_back(getgid());
  return Mapped(groups, [](gid_t group) { return Cat(group); });
}

// The client is linked statically, and so cannot load the modules that know.
std::string AskGetent(const char* database, Strings keys) {
  const auto getent = FindProgram("getent", "/usr/bin:/bin:/run/current-system/sw/bin");
  if (!getent) return {};
  keys.insert(keys.begin(), {*getent, database});
  const auto answer = CaptureProcess({.arguments = keys, .directory = "/"}, {.timeout_seconds = 3});
  return answer ? answer->out : "";
}

}  // namespace

DirectoryAccount DescribeAccount(std::string_view user, std::string_view groups) {
  std::vector<std::string_view> fields = Split(user.substr(0, user.find('\n')), ':');
  if (fields.size() != 7 || Contains(user, '\0') || Contains(groups, '\0')) return {};
  fields[1] = "x";
  DirectoryAccount account{Join(fields, ":") + "\n", {}};
  for (const std::string_view line : SplitLines(groups)) {
    const std::vector<std::string_view> group = Split(line, ':');
    if (group.size() == 4) account.group += Cat(group[0], ":x:", group[2], ":", fields[0], "\n");
  }
  return account;
}

void LookUpDirectoryAccount(std::string_view state_directory) {
  if (kIsDarwin || getuid() == 0 || IsLocalAccount()) return;
  const std::string file = AccountFile(state_directory);
  const Strings groups = OwnGroups();
  const std::string question = Cat(GetVariable("USER"), " ", Join(groups, " "));
  // The directory may only be out of reach, so no answer is kept for an hour.
  const std::string unanswered = Cat(question, " ", NowMicros() / kMicrosPerHour);
  const std::string known = ReadFile(file).value_or("");
  if (const auto asked = Split(known, '\0')[0]; asked == question || asked == unanswered) return;
  const std::string user = AskGetent("passwd", {Cat(getuid())});
  const DirectoryAccount account =
      DescribeAccount(user, user.empty() ? "" : AskGetent("group", groups));
  if (!MakeDirectories(std::string(ParentOf(file)))) return;
  (void)WriteFileAtomically(file, Cat(account.passwd.empty() ? unanswered : question, '\0',
                                      account.passwd, '\0', account.group));
}

DirectoryAccount RecallDirectoryAccount(std::string_view state_directory) {
  const std::string known = ReadFile(AccountFile(state_directory)).value_or("");
  const std::vector<std::string_view> parts = Split(known, '\0');
  if (parts.size() != 3) return {};
  return {std::string(parts[1]), std::string(parts[2])};
}

}  // namespace safehouse
