#include "sandbox/guard/remote_url.h"

#include "lib/base/git_formats.h"
#include "lib/base/strings.h"
#include "lib/policy/host_name.h"

namespace safehouse {

Result<RemoteUrl> RemoteUrl::Parse(std::string_view url) {
  RemoteUrl remote{.host = TRY(ParseServerUrl(url)).host};
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const std::string_view scheme = has_scheme ? url.substr(0, scheme_end) : "ssh";
  if (has_scheme) url.remove_prefix(scheme_end + 3);
  const size_t end = std::min(has_scheme ? url.find('/') : FindColonAfterHost(url), url.size());
  std::string_view server = url.substr(0, end);
  remote.path = url.substr(std::min(end + (has_scheme ? 0 : 1), url.size()));
  remote.is_http = scheme.starts_with("http");
  if (!remote.is_http && remote.path.starts_with("/~")) remote.path.erase(0, 1);
  if (const size_t at = server.rfind('@'); at != std::string_view::npos) {
    remote.user = server.substr(0, at);
    server.remove_prefix(at + 1);
  }
  if (const size_t colon = FindColonAfterHost(server); colon != std::string_view::npos)
    remote.port = server.substr(colon + 1);
  // These become arguments of ssh, words for the server's shell, and lines of git's settings.
  const auto is_plain = [](const std::string& part) {
    return !part.starts_with('-') && IsAsciiWord(part, "-_./~%+@:,");
  };
  if ((!remote.is_http && scheme.find("ssh") == std::string_view::npos) || !is_plain(remote.path) ||
      !is_plain(remote.host) || !is_plain(Cat(remote.user, "@", url))) {
    return Fail("it is no plain SSH or HTTPS address");
  }
  return remote;
}

std::string GitHubApiHost(const std::string& host) {
  return host == "github.com" || host.ends_with(".ghe.com") ? "api." + host : host;
}

std::string RemoteUrl::Repository() const {
  std::string name = Join(SplitList(path, '/'), "/");
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  return Cat(host, "/", name);
}

}  // namespace safehouse
