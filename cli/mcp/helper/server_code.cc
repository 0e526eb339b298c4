
#include "cli/mcp/helper/servers.h"
#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"

namespace safehouse::mcp {
namespace {

// As in package/build/src/lib/main.js. A manifest further up is likelier to be a stray one.
constexpr int kMaxPackageDepth = 4;

bool MatchesAnyName(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(Split(patterns, ' '),
                             [&](std::string_view pattern) { return MatchesName(pattern, name); });
}

bool IsInterpreter(std::string_view word) {
  return MatchesAnyName(
      "node nodejs bun deno tsx ts-node python* pypy* uv poetry ruby php perl java dotnet sh bash "
      "zsh",
      BaseName(word));
}

bool IsScript(const std::string& path) {
  return MatchesAnyName("*.js *.mjs *.cjs *.ts *.mts *.py *.rb *.php *.pl *.jar *.dll *.sh",
                        BaseName(path)) &&
         ResolvePath(path).type == S_IFREG;
}

bool HasManifest(std::string_view folder) {
  return std::ranges::any_of(
      Split("package.json deno.json deno.jsonc pyproject.toml setup.py requirements.txt Gemfile "
            "composer.json pyvenv.cfg",
            ' '),
      [&](std::string_view name) { return FileType(JoinPath(folder, name)) == S_IFREG; });
}

class CodeFinder {
 public:
  explicit CodeFinder(const std::string& home) : home_(home) {}

  // Returns false if no package holds `folder`.
  bool AddPackageAt(std::string_view folder) {
    if (const size_t at = Cat(folder, "/").find("/node_modules/"); at != std::string::npos) {
      Add(JoinPath(folder.substr(0, at), "node_modules"));  // its dependencies lie beside it
      return true;
    }
    for (int depth = 0; depth < kMaxPackageDepth && MayBePackage(folder);
         ++depth, folder = ParentOf(folder)) {
      if (!HasManifest(folder)) continue;
      Add(std::string(folder));
      AddWhatItImports(folder);
      return true;
    }
    return false;
  }

  void AddScript(const std::string& path) {
    const std::string real = ResolvePath(path).path;
    if (!AddPackageAt(ParentOf(real))) Add(real);
    if (real != path) Add(path);
  }

  Strings Take() { return std::move(found_); }

 private:
  // Anything turns up in the user's own folders, a manifest too.
  bool MayBePackage(std::string_view folder) const {
    const bool is_personal =
        ParentOf(folder) == home_ &&
        MatchesAnyName("Desktop Documents Downloads Dropbox OneDrive* Library .config .local",
                       BaseName(folder));
    return !IsWithin(home_, folder) && !is_personal;
  }

  void Add(std::string path) {
    if (std::ranges::any_of(found_, [&](const auto& other) { return IsWithin(path, other); }))
      return;
    std::erase_if(found_, [&](const std::string& other) { return IsWithin(other, path); });
    found_.push_back(std::move(path));
  }

  void AddWhatItImports(std::string_view package) {
    const std::string_view parent = ParentOf(package);
    const bool is_environment = FileType(JoinPath(package, "pyvenv.cfg")) != 0;
    if (is_environment && MayBePackage(parent) && HasManifest(parent)) Add(std::string(parent));
    if (FileType(JoinPath(package, "package.json")) == 0) return;
    for (std::string_view above = parent; !IsWithin(home_, above); above = ParentOf(above)) {
      std::string modules = JoinPath(above, "node_modules");
      if (FileType(modules) == S_IFDIR) Add(std::move(modules));
    }
  }

  const std::string& home_;
  Strings found_;
};

}  // namespace

Strings FindServerCode(const Server& server, const std::string& home) {
  CodeFinder code(home);
  std::string directory = server.project;
  const auto absolute = [&](const std::string& word) {
    const std::string path = ExpandHome(word, home);
    return path.starts_with('/') || !directory.empty() ? NormalizePath(path, directory) : "";
  };
  const auto enter = [&](const std::string& word) {
    directory = absolute(word);
    if (!directory.empty() && HasManifest(directory)) code.AddPackageAt(directory);
  };
  if (const Value* start = server.entry.Find("cwd")) enter(start->text);
  const Strings& words = server.command_line;
  const std::string program = Contains(words[0], '/') ? absolute(words[0]) : "";
  if (FileType(program) != 0) code.AddPackageAt(ParentOf(program));
  bool interpreted = false;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!interpreted) {
      interpreted = IsInterpreter(words[i]);
    } else if (MatchesAnyName("--directory --project --cwd", words[i]) && i + 1 < words.size()) {
      enter(words[++i]);
    } else if (words[i] == "-m" || words[i] == "-c") {
      break;  // what follows is the server's data
    } else if (const std::string path = absolute(words[i]); !path.empty() && IsScript(path)) {
      code.AddScript(path);
      break;
    }
  }
  return code.Take();
}

}  // namespace safehouse::mcp
