#include "cli/setup/project_survey.h"

#include <fnmatch.h>

#include "lib/base/paths.h"
#include "lib/policy/secret_content.h"
#include "sandbox/guard/git_config.h"
#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/options/repository_root.h"

namespace safehouse {

ProjectSurvey::ProjectSurvey(const LaunchOptions& options)
    : request_(options.request), root_(RepositoryAbove(options)) {
  if (root_.empty()) root_ = request_.workdir();
  for (const std::string& folder : {request_.workdir(), root_}) {
    for (const DirectoryEntry& entry :
         ListDirectory(folder).value_or(std::vector<DirectoryEntry>()))
      names_.push_back(entry.name);
  }
  environment_ = CurrentEnvironment();
  std::erase_if(environment_, [&](const auto& variable) {
    const auto& [name, value] = variable;
    if (name == "PATH" || name == "HOME" || name.starts_with("SAFEHOUSE_")) return false;
    for (size_t at = 0; (at = value.find('/', at)) != std::string::npos;) {
      const size_t end = std::min(value.find_first_of(": \"'", at), value.size());
      // The second form is for a project with one of those characters in its path.
      if (LeadsIntoProject(value.substr(at, end - at)) || LeadsIntoProject(value.substr(at)))
        return true;
      at = end;
    }
    return false;
  });
  Strings path = SplitList(GetVariable("PATH"), ':');
  std::erase_if(path, [&](const std::string& folder) {
    return !folder.starts_with('/') || LeadsIntoProject(folder);
  });
  environment_["PATH"] = path.empty() ? "/usr/bin:/bin" : Join(path, ":");
}

bool ProjectSurvey::LeadsIntoProject(std::string_view path) const {
  if (root_.empty()) return false;
  const ResolvedPath resolved = ResolvePath(path);
  return IsWithin(resolved.path, root_) || std::ranges::any_of(resolved.links, [&](auto& link) {
           return IsWithin(link.path, root_);
         });
}

bool ProjectSurvey::HasProgram(std::string_view name) const {
  const std::optional<std::string> program = FindProgram(name, environment_.at("PATH"));
  return program && !LeadsIntoProject(*program);
}

bool ProjectSurvey::Uses(std::string_view markers) const {
  for (const std::string& marker : SplitList(markers, ' ')) {
    for (const std::string& name : names_) {
      if (fnmatch(marker.c_str(), name.c_str(), 0) == 0) return true;
    }
  }
  return markers.empty();
}

Result<std::string> ProjectSurvey::ApprovedRemote(DaemonClient& daemon) const {
  const GitLayout git = FindGitLayout(root_);
  const Strings urls = RemoteUrls(git);
  if (urls.empty()) return Fail("the repository has no remote");
  const auto settings = ReadGitConfig(JoinPath(git.common_directory, "config"));
  const std::string url = WithoutCredentials(
      FindGitSetting(settings, "remote.origin.pushurl")
          .value_or(FindGitSetting(settings, "remote.origin.url").value_or(urls[0])));
  // The daemon names the pinned remotes only for an allowlist.
  v1::CompileRequest request = request_;
  request.set_workdir(root_);
  request.clear_project_policy();
  request.set_network_mode(v1::NETWORK_MODE_ALLOWLIST);
  request.clear_remote_urls();
  for (const std::string& each : urls) request.add_remote_urls(WithoutCredentials(each));
  const auto compiled =
      TRY(daemon.Call<v1::CompileResponse>("safehouse.v1.Compiler/Compile", request));
  if (!Contains(compiled.approved_remotes(), url)) {
    return Fail("its remote is new to this project; review it with `safehouse policy approve`");
  }
  const bool is_path = url.find(':') >= url.find('/') && !url.starts_with('~');
  return is_path ? NormalizePath(url, root_) : url;
}

}  // namespace safehouse
