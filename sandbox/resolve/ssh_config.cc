#include "sandbox/resolve/ssh_config.h"

#include <fnmatch.h>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

constexpr int kMaxSshFiles = 256;

// The keyword, in lower case, and its arguments.
Strings SshWords(std::string_view line) {
  line = Trim(line);
  const size_t keyword_end = std::min(line.find_first_of(" \t="), line.size());
  Strings words{ToLower(line.substr(0, keyword_end))};
  line = Trim(line.substr(keyword_end));
  if (line.starts_with('=')) line.remove_prefix(1);
  while (!(line = Trim(line)).empty() && !line.starts_with('#')) {
    const bool quoted = line.starts_with('"');
    if (quoted) line.remove_prefix(1);
    const size_t end = std::min(line.find_first_of(quoted ? "\"" : " \t"), line.size());
    words.emplace_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return words;
}

bool SshHostMatches(const Strings& words, const std::string& alias) {
  bool matched = false;
  for (size_t i = 1; i < words.size(); ++i) {
    const bool negated = words[i].starts_with('!');
    if (fnmatch(ToLower(words[i]).c_str() + (negated ? 1 : 0), alias.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

struct SshLookup {
  // As in ssh, the first value wins.
  void Read(const std::string& file, std::string_view folder) {
    const std::string text = ++files > kMaxSshFiles ? "" : read(file);
    bool applies = true;
    for (const std::string_view line : SplitLines(text)) {
      const Strings words = SshWords(line);
      if (words.size() < 2) continue;
      if (words[0] == "host") applies = SshHostMatches(words, alias);
      if (words[0] == "match") applies = ToLower(words[1]) == "all";
      if (!applies) continue;
      if (words[0] == "hostname" && found.host.empty()) found.host = words[1];
      if (words[0] == "port" && found.port.empty()) found.port = words[1];
      for (const std::string& included : SshIncludesOf(line, folder, home)) Read(included, folder);
    }
  }

  const std::string& alias;
  const std::string& home;
  const SettingsReader& read;
  SshDestination found{};
  int files = 0;
};

}  // namespace

Strings SshIncludesOf(std::string_view line, std::string_view folder, std::string_view home) {
  Strings files;
  if (!ToLower(Trim(line).substr(0, 7)).starts_with("include")) return files;
  const Strings words = SshWords(line);
  for (size_t i = 1; i < words.size(); ++i) {
    // Wildcards are looked for in the last component only, where people put them.
    const std::string pattern = NormalizePath(ExpandHome(words[i], home), folder);
    const std::string directory(ParentOf(pattern));
    const auto before = std::ssize(files);
    for (const DirectoryEntry& entry :
         ListDirectory(directory).value_or(std::vector<DirectoryEntry>())) {
      if (MatchesName(BaseName(pattern), entry.name)) {
        files.push_back(JoinPath(directory, entry.name));
      }
    }
    std::sort(files.begin() + before, files.end());
  }
  return files;
}

SshDestination FindSshDestination(const std::string& alias, const std::string& home,
                                  const SettingsReader& read) {
  SshLookup lookup{alias, home, read};
  lookup.Read(JoinPath(home, ".ssh/config"), JoinPath(home, ".ssh"));
  lookup.Read("/etc/ssh/ssh_config", "/etc/ssh");
  if (const size_t at = lookup.found.host.find("%h"); at != std::string::npos) {
    lookup.found.host.replace(at, 2, alias);
  }
  return lookup.found;
}

}  // namespace safehouse
