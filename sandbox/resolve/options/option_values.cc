#include "sandbox/resolve/options/option_values.h"

#include "lib/base/diagnostics.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

// Absolute, but not normal: "link/.." has to reach the resolver as it was written.
Result<std::string> AbsoluteSpelling(const LaunchOptions& options, std::string_view text,
                                     std::string_view source, std::string_view base) {
  if (text.empty()) return Fail(Cat(source, " is empty"), "give it a path");
  if (HasControlCharacter(text)) {
    return Fail(Cat(source, ": the path ", text, " holds a control character"), "rename it");
  }
  std::string path = ExpandHome(text, options.locations.home);
  if (path.starts_with('/')) return path;
  return JoinPath(base.empty() ? TRY(RealPath(".")) : std::string(base), path);
}

}  // namespace

Result<bool> ParseBool(std::string_view text, std::string_view source) {
  const std::string word = ToLower(Trim(text));
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  return Fail(Cat(source, ": `", text, "` is not a yes or a no"),
              "use 1 or 0, true or false, yes or no, on or off");
}

std::optional<bool> ReadSwitch(const Arguments& arguments, std::string_view name) {
  std::optional<bool> value;
  for (const Arguments::Given& given : arguments.options) {
    if (given.name == name || given.name == Cat("no-", name)) value = given.name == name;
  }
  return value;
}

Result<PathValue> ResolvePathValue(LaunchOptions& options, std::string_view text,
                                   std::string_view source, std::string_view base) {
  const std::string spelling = TRY(AbsoluteSpelling(options, text, source, base));
  const ResolvedPath resolved = ResolvePath(spelling);
  if (resolved.type == 0) {
    return Fail(Cat(source, ": ", spelling, " does not exist"), "correct the path, or create it");
  }
  PathValue value{resolved.path, false};
  const std::string& workdir = options.request.workdir();
  for (const ResolvedPath::Hop& link : resolved.links) {
    if (IsWithin(resolved.path, workdir)) break;
    if (SessionMayHaveWritten(options.locations.state_directory, link.path)) {
      return Fail(Cat(source, ": ", link.path, " is a link made while a session could write there"),
                  Cat("if you mean its target, name that: ", ShellQuote(resolved.path)));
    }
    value.through_project = value.through_project || IsWithin(link.path, workdir);
  }
  if (!resolved.links.empty()) options.spellings.push_back(spelling);
  return value;
}

Result<> AddPath(LaunchOptions& options, v1::PathOption::Kind kind, std::string_view path,
                 const v1::Origin& origin, uint32_t layer, std::string_view base) {
  const std::string source = DescribeOrigin(origin, options.locations.home);
  const PathValue value = TRY(ResolvePathValue(options, path, source, base));
  v1::PathOption& added = *options.request.add_paths();
  added.set_kind(kind);
  added.set_path(value.path);
  *added.mutable_origin() = origin;
  // A repository can ship a link, so what one leads to reopens no deny.
  added.set_layer(value.through_project ? layer::kBase : layer);
  return {};
}

Result<> AddDirectories(LaunchOptions& options, v1::PathOption::Kind kind, std::string_view list,
                        const v1::Origin& origin, uint32_t layer, std::string_view base) {
  for (const std::string& item : SplitList(list, ':')) {
    TRY(AddPath(options, kind, item, origin, layer, base));
  }
  return {};
}

Result<> AddDeniedPath(LaunchOptions& options, std::string_view text) {
  const std::string spelling = TRY(AbsoluteSpelling(options, Trim(text), "--deny", {}));
  const ResolvedPath resolved = ResolvePath(spelling, ProbeHost, LastLink::kKeep);
  // A typo must not leave the real file open without a word.
  if (resolved.type == 0) {
    return Fail(
        Cat("--deny: ", spelling, " does not exist"),
        "correct the path; to deny a pattern or a future file, use `deny` in a policy file");
  }
  v1::PathOption& added = *options.request.add_paths();
  added.set_kind(v1::PathOption::DENY);
  added.set_path(resolved.path);
  *added.mutable_origin() = MakeOrigin("--deny");
  added.set_layer(layer::kFlags);
  return {};
}

void AddFeatures(LaunchOptions& options, std::string_view list, const v1::Origin& origin) {
  for (const std::string& name : SplitList(list, ',')) {
    v1::NamedOption& feature = *options.request.add_features();
    feature.set_value(Printable(ToLower(name)));
    *feature.mutable_origin() = origin;
  }
}

Result<v1::SourceFile> ReadPolicyFile(LaunchOptions& options, std::string_view text,
                                      std::string_view source, std::string_view base,
                                      Protection protection) {
  const std::string spelling = TRY(AbsoluteSpelling(options, text, source, base));
  Result<std::string> content = ReadFile(spelling);
  if (!content) {
    return Fail(Cat(source, ": ", content.error().cause), "name a readable file of at most 1 MiB");
  }
  TRY(ResolvePathValue(options, spelling, source));  // refuses a planted link
  v1::SourceFile file;
  file.set_path(ResolvePath(spelling, ProbeHost, LastLink::kKeep).path);
  file.set_content(std::move(*content));
  if (protection == Protection::kLocked) options.governing_files.push_back(NormalizePath(spelling));
  return file;
}

bool WarnIfSessionWrote(const LaunchOptions& options, const std::string& path) {
  if (!SessionMayHaveWritten(options.locations.state_directory, ResolvePath(path).path))
    return false;
  PrintWarning(
      Cat(path, " was changed while a session could write it"),
      Cat("read it, end the sessions that can write it, and run: touch ", ShellQuote(path)));
  return true;
}

}  // namespace safehouse
