
#include "lib/base/quoting.h"
#include "lib/compiler/team/manifest.h"

namespace safehouse {

Result<SetSource> SetSource::Parse(std::string_view text) {
  const auto refuse = [](std::string_view why, std::string fix) {
    return Fail(Cat("that cannot be a set's source: ", why), std::move(fix));
  };
  constexpr const char* kKinds = "give a git URL, an https URL or a directory";
  if (HasControlCharacter(text) || !IsValidUtf8(text))
    return refuse("it is not plain text", kKinds);
  if (text.starts_with('/')) return SetSource{Kind::kDirectory, std::string(text)};

  const bool forced = text.starts_with("git+");
  if (forced) text.remove_prefix(4);
  const size_t hash = text.starts_with('/') ? std::string_view::npos : text.find('#');
  SetSource source{Kind::kGit, std::string(text.substr(0, hash))};
  if (hash != std::string_view::npos) {
    const std::string_view fragment = text.substr(hash + 1);
    const size_t colon = fragment.find(':');
    source.branch = fragment.substr(0, colon);
    if (colon != std::string_view::npos) source.folder = fragment.substr(colon + 1);
    if (!source.folder.empty()) TRY(CheckSetPath(source.folder));
  }
  std::string& url = source.location;
  while (url.size() > 1 && url.ends_with('/')) url.pop_back();
  if (url.starts_with('/')) return source;

  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string::npos) {
    // git's short form, HOST:PATH. With two colons git would run a transport helper.
    const bool is_short_form = url.find(':') < url.find('/') && url.find("::") == std::string::npos;
    if (!is_short_form || url.starts_with('-')) return refuse("it is no URL", kKinds);
    return source;
  }
  const std::string scheme = url.substr(0, scheme_end);
  if (!Contains(Strings{"https", "ssh", "git", "file"}, scheme)) {
    return refuse(Cat(scheme, " is not supported"), kKinds);
  }
  const std::string server =
      url.substr(scheme_end + 3, url.find('/', scheme_end + 3) - scheme_end - 3);
  if (Contains(server, '@') && server.find(':') < server.rfind('@')) {
    return refuse("it holds a password", "use git's credential helper, or ~/.netrc for https");
  }
  if (scheme == "https" && !forced && hash == std::string_view::npos && !url.ends_with(".git")) {
    if (Contains(url, '?')) return refuse("it has a query", "give the URL of the set's folder");
    source.kind = Kind::kHttps;
  }
  return source;
}

}  // namespace safehouse
