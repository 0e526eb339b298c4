#include "sandbox/resolve/command_lookup.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"

namespace safehouse {
namespace {

// "@scope/tool@1.2", "tool==1.2" and "/bin/Tool" are all "tool".
std::string PlainName(std::string_view word) {
  const std::string_view name = BaseName(word);
  return ToLower(name.substr(0, name.find_first_of("@=", 1)));
}

bool TakesValue(std::string_view flag) {
  return Contains(Split("-p --package --from --with --python --spec --sdk -sdk --toolchain", ' '),
                  flag);
}

// `path` up to the end of its first component that ends with `suffix`, or empty.
std::string_view UpTo(std::string_view path, std::string_view suffix) {
  const size_t at = path.find(Cat(suffix, "/"));
  return at == std::string_view::npos ? "" : path.substr(0, at + suffix.size());
}

Strings PackageOf(std::string_view program) {
  const std::string_view modules = UpTo(program, "/node_modules");
  if (modules.empty()) return {};
  // Dependencies may be hoisted beside the package, so it is the whole folder.
  return {std::string(modules)};
}

}  // namespace

size_t IndexOfProgram(const Strings& command) {
  if (!Contains(Split("npx bunx uvx pipx xcrun", ' '), PlainName(command[0]))) return 0;
  for (size_t i = 1; i < command.size(); ++i) {
    if (TakesValue(command[i])) {
      ++i;
    } else if (!command[i].starts_with('-') && command[i] != "run") {
      return i;
    }
  }
  return 0;
}

void NameCommand(const Strings& command, v1::CompileRequest& request) {
  if (command.empty()) return;
  request.add_command_names(PlainName(command[0]));
  request.set_app_bundle(std::string(BaseName(UpTo(command[0], ".app"))));
  if (const size_t at = IndexOfProgram(command); at != 0) {
    request.add_command_names(PlainName(command[at]));
  }
}

Result<std::string> LookUpCommand(const std::string& name, std::string_view search_path,
                                  const Redirects& redirects) {
  const std::string here = redirects.empty() ? "" : RealPath(".").value_or("/");
  const bool is_path = name.find('/') != std::string::npos;
  Result<std::string> outcome =
      Failure(Error{Cat(name, ": command not found"), "install it, or give its path", ENOENT});
  for (const std::string_view directory : Split(is_path ? "" : search_path, ':')) {
    std::string candidate = is_path ? name : JoinPath(directory.empty() ? "." : directory, name);
    struct stat status {};
    const std::string file =
        redirects.empty() ? candidate : HostPath(redirects, NormalizePath(candidate, here));
    if (name.empty() || stat(file.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0) return candidate;
    if (is_path || !S_ISDIR(status.st_mode)) {
      outcome = FailWithCode(EACCES, Cat("cannot execute ", candidate), "make it executable");
    }
  }
  return outcome;
}

Strings InterpretersOf(const std::string& program, std::string_view search_path) {
  std::string head(256, '\0');
  const Result<UniqueFd> file = OpenFile(program, O_RDONLY | O_NONBLOCK);
  if (!file || read(file->get(), head.data(), head.size()) < 3 || !head.starts_with("#!"))
    return {};
  const Strings words =
      SplitList(head.substr(2, head.find_first_of(std::string_view("\n\0", 2)) - 2), ' ');
  if (words.empty() || !words[0].starts_with('/')) return {};
  Strings interpreters{words[0]};
  for (size_t i = 1; i < words.size() && BaseName(words[0]) == "env"; ++i) {
    if (words[i].starts_with('-') || words[i].find('=') != std::string::npos) continue;
    if (const auto found = FindProgram(words[i], search_path)) interpreters.push_back(*found);
    break;
  }
  return interpreters;
}

Strings InstallationOf(const std::string& program, std::string_view home) {
  if (const std::string_view bundle = UpTo(program, ".app"); !bundle.empty()) {
    return {std::string(bundle)};
  }
  if (Strings package = PackageOf(program); !package.empty()) return package;
  Strings parts{program};
  const std::string_view prefix = ParentOf(ParentOf(program));
  // HOME and ~/.local look like prefixes, but their other folders are not this program's.
  if (BaseName(ParentOf(program)) != "bin" || IsWithin(home, prefix) ||
      prefix == JoinPath(home, ".local")) {
    return parts;
  }
  for (const char* part : {"bin", "lib", "lib64", "libexec", "share", "include", "pyvenv.cfg"}) {
    if (FileType(JoinPath(prefix, part)) != 0) parts.push_back(JoinPath(prefix, part));
  }
  return parts;
}

}  // namespace safehouse
