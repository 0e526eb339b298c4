#include "sandbox/launch/apple_tools.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"

namespace safehouse {
namespace {

// A later -p overrides ours. A template without -t names its own folder, which -p would change.
constexpr std::string_view kMktempOpening = R"(#!/bin/sh
template=
for word; do
  case $word in
    -t* | -[dqu]*t*) template= && break ;;
    -*) ;;
    *) template=yes ;;
  esac
done
[ -n "$template" ] || set -- -p "$TMPDIR" "$@"
)";

}  // namespace

void ProvideXcrunCache(const std::string& host_cache, Environment& environment) {
  const std::string own = JoinPath(environment["TMPDIR"], "xcrun_db");
  environment["xcrun_db"] = own;
  // Without a copy, the first use of each tool is slower.
  if (const auto known = ReadFile(host_cache, 16 * kMebibyte))
    (void)WriteFileAtomically(own, *known);
}

Result<> ProvideMktemp(const std::string& system_mktemp, const std::string& folder,
                       Environment& environment) {
  const std::string search_path = TextAt(environment, "PATH");
  if (FindProgram("mktemp", search_path) != system_mktemp) return {};
  TRY(MakeDirectories(folder));
  const UniqueFd script =
      TRY(OpenFile(JoinPath(folder, "mktemp"), O_WRONLY | O_CREAT | O_EXCL, 0700));
  TRY(WriteAll(script.get(), Cat(kMktempOpening, "exec ", ShellQuote(system_mktemp), " \"$@\"\n")));
  environment["PATH"] = Cat(folder, ":", search_path);
  return {};
}

// What `xcode-select` chose, and then the places that it falls back on.
std::optional<std::string> FindDeveloperFolder(const std::string& root) {
  for (const char* place :
       {"var/select/developer_dir", "var/db/xcode_select_link",
        "Applications/Xcode.app/Contents/Developer", "Library/Developer/CommandLineTools"}) {
    const Result<std::string> folder = RealPath(JoinPath(root, place));
    if (folder && FileType(JoinPath(*folder, "usr/bin")) == S_IFDIR) return *folder;
  }
  return std::nullopt;
}

}  // namespace safehouse
