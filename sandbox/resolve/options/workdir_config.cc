#include "sandbox/resolve/options/workdir_config.h"

#include "lib/base/file_edits.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/options/option_values.h"

namespace safehouse {
namespace {

constexpr std::string_view kTrustFlag = "trust-workdir-config";
constexpr std::string_view kAlwaysTrustFlag = "always-trust-workdir-config";
constexpr const char* kTrustVariable = "SAFEHOUSE_TRUST_WORKDIR_CONFIG";

Result<std::optional<bool>> BoolFlag(const Arguments& arguments, std::string_view name) {
  std::optional<bool> value;
  for (const Arguments::Given& given : arguments.options) {
    if (given.name == name) value = TRY(ParseBool(given.value.value_or("1"), Cat("--", name)));
  }
  return value;
}

std::string TrustListPath(const LaunchOptions& options) {
  return JoinPath(options.locations.home, ".config/safehouse/trusted-workdirs");
}

bool NamesWorkdir(std::string_view line, const LaunchOptions& options) {
  const std::string path = ExpandHome(Trim(line), options.locations.home);
  return path.starts_with('/') && ResolvePath(path).path == options.request.workdir();
}

Result<bool> IsOnTrustList(const LaunchOptions& options) {
  const std::string list = TRY(ReadFileIfPresent(TrustListPath(options))).value_or("");
  const std::vector<std::string_view> lines = SplitLines(list);
  return std::any_of(lines.begin(), lines.end(),
                     [&](std::string_view line) { return NamesWorkdir(line, options); });
}

Result<> UpdateTrustList(const LaunchOptions& options, bool trusted) {
  if (TRY(IsOnTrustList(options)) == trusted) return {};
  const std::string path = ResolvePath(TrustListPath(options)).path;
  const UniqueFd lock = TRY(LockDirectory(ParentOf(path)));
  const std::string list = TRY(ReadFileIfPresent(path)).value_or("");
  std::string updated;
  for (const std::string_view line : SplitLines(list)) {
    if (!NamesWorkdir(line, options)) updated += Cat(line, "\n");
  }
  if (trusted) updated += options.request.workdir() + "\n";
  return WriteFileAtomically(path, updated);
}

Result<bool> DecideTrust(const Arguments& arguments, const LaunchOptions& options) {
  const std::optional<bool> always = TRY(BoolFlag(arguments, kAlwaysTrustFlag));
  const std::optional<bool> once = TRY(BoolFlag(arguments, kTrustFlag));
  if (always == true && once == false) {
    return Fail(Cat("--", kAlwaysTrustFlag, " conflicts with --", kTrustFlag, "=false"),
                "drop one of them");
  }
  if (options.request.workdir().empty()) return false;
  if (always) {
    TRY(UpdateTrustList(options, *always));
    return *always;
  }
  if (once) return *once;
  const std::string variable = GetVariable(kTrustVariable);
  return variable.empty() ? IsOnTrustList(options) : ParseBool(variable, kTrustVariable);
}

std::string_view Unquoted(std::string_view value) {
  const bool quoted =
      value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
  return quoted ? value.substr(1, value.size() - 2) : value;
}

Result<> ApplyLine(std::string_view line, const v1::Origin& origin, uint32_t rank,
                   Protection profiles, LaunchOptions& options) {
  const std::string where = DescribeOrigin(origin, options.locations.home);
  const size_t equals = line.find('=');
  std::string key = ToLower(Trim(line.substr(0, equals)));
  std::replace(key.begin(), key.end(), '_', '-');
  if (key.starts_with("safehouse-add-dirs")) key.erase(0, key.find('-') + 1);
  const std::string& workdir = options.request.workdir();
  if (equals != std::string_view::npos) {
    const std::string_view value = Unquoted(Trim(line.substr(equals + 1)));
    if (key == "add-dirs" || key == "add-dirs-ro") {
      const auto kind = key == "add-dirs" ? v1::PathOption::WRITE : v1::PathOption::READ;
      return AddDirectories(options, kind, value, origin, rank, workdir);
    }
    if (key == "enable") {
      AddFeatures(options, value, origin);
      return {};
    }
    if (key == "append-profile") {
      *options.request.add_appended_profiles() =
          TRY(ReadPolicyFile(options, value, where, workdir, profiles));
      return {};
    }
  }
  return Fail(Cat(where, ": cannot understand `", line, "`"),
              "write add-dirs=, add-dirs-ro=, enable= or append-profile= and a value");
}

}  // namespace

Result<> ApplyWorkdirConfig(const Arguments& arguments, LaunchOptions& options) {
  const bool trusted = TRY(DecideTrust(arguments, options));
  if (options.request.workdir().empty()) return {};
  const std::string path = JoinPath(options.request.workdir(), ".safehouse");
  const bool writable = arguments.Has("allow-workdir-config-writes");
  if (!writable) options.governing_files.push_back(path);
  if (!trusted) return {};

  const std::optional<std::string> content = TRY(ReadFileIfPresent(path));
  const Protection profiles =
      arguments.Has("allow-profile-writes") ? Protection::kLeftWritable : Protection::kLocked;
  // What a session may have written reopens no deny.
  const uint32_t rank =
      !writable && WarnIfSessionWrote(options, path) ? layer::kBase : layer::kProject;
  uint32_t number = 0;
  const std::string text = content.value_or("");
  for (const std::string_view raw : SplitLines(text)) {
    ++number;
    const std::string_view line = Trim(raw);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    TRY(ApplyLine(line, MakeOrigin(path, {}, number), rank, profiles, options));
  }
  return {};
}

}  // namespace safehouse
