#include "sandbox/linux/replaced_files.h"

#include "sandbox/linux/ssh_includes.h"
#include "sandbox/resolve/directory_account.h"

namespace safehouse {
namespace {

// Debian's /etc/profile sets PATH anew, and counts on ~/.profile to add the user's folders again.
// That file is closed, since it may export tokens. So the folders that the shell came with go
// first, and the profile's own follow.
constexpr std::string_view kBeforeProfile = "_safehouse_path=${PATH-}; ";
constexpr std::string_view kAfterProfile = R"(
# Added by Safehouse, for this session only.
_safehouse_rest=$PATH:
PATH=${_safehouse_path:-$PATH}
while [ -n "$_safehouse_rest" ]; do
  _safehouse_path=${_safehouse_rest%%:*}
  case :$PATH: in *:"$_safehouse_path":*) ;; *) PATH=$PATH:$_safehouse_path ;; esac
  _safehouse_rest=${_safehouse_rest#*:}
done
unset _safehouse_path _safehouse_rest
)";

bool HasClosedProfile(const ResolvedPolicy& resolution) {
  const auto names = Split(".profile .bash_profile .bash_login .zprofile .zshenv", ' ');
  return std::ranges::any_of(names, [&](std::string_view name) {
    const ResolvedPath& file = resolution.Followed(JoinPath(resolution.policy().home(), name));
    return file.type != 0 && !resolution.evaluator().CanRead(file.path);
  });
}

}  // namespace

std::map<std::string, std::string> ReplacedFiles(const ResolvedPolicy& resolution) {
  std::map<std::string, std::string> files;
  const auto replace = [&](const std::string& name, std::string_view before,
                           std::string_view after) {
    const std::string& path = resolution.Followed(name).path;
    if (!resolution.evaluator().CanRead(path) || resolution.evaluator().CanWrite(path)) return;
    const Result<std::string> content = ReadFile(path, 16 * kMebibyte);
    if (content) files[path] = Cat(before, *content, content->ends_with('\n') ? "" : "\n", after);
  };
  for (const std::string& path : ForeignSshIncludes(resolution.evaluator())) replace(path, "", "");
  if (HasClosedProfile(resolution)) replace("/etc/profile", kBeforeProfile, kAfterProfile);
  const auto [user, groups] =
      RecallDirectoryAccount(resolution.options().locations.state_directory);
  if (!user.empty()) replace("/etc/passwd", "", user);
  if (!groups.empty()) replace("/etc/group", "", groups);
  return files;
}

}  // namespace safehouse
