#pragma once

#include <string>
#include <string_view>

#include "sandbox/resolve/options/options.h"

// Checks one value of an option, wherever it was given, and adds it to the LaunchOptions.
namespace safehouse {

Result<bool> ParseBool(std::string_view text, std::string_view source);

// Whether --`name` or --no-`name` came last; nothing if neither was given.
std::optional<bool> ReadSwitch(const Arguments& arguments, std::string_view name);

struct PathValue {
  std::string path;              // exists; links resolved
  bool through_project = false;  // one of those links lies in the workdir
};

// Expands `~`, and reads a relative path from `base` or else the current directory. Refuses a
// missing path, a control character, and a link that a session could have planted.
Result<PathValue> ResolvePathValue(LaunchOptions& options, std::string_view text,
                                   std::string_view source, std::string_view base = {});

Result<> AddPath(LaunchOptions& options, v1::PathOption::Kind kind, std::string_view path,
                 const v1::Origin& origin, uint32_t layer, std::string_view base = {});

// `list` is colon-separated.
Result<> AddDirectories(LaunchOptions& options, v1::PathOption::Kind kind, std::string_view list,
                        const v1::Origin& origin, uint32_t layer, std::string_view base = {});

Result<> AddDeniedPath(LaunchOptions& options, std::string_view text);

// `list` is comma-separated.
void AddFeatures(LaunchOptions& options, std::string_view list, const v1::Origin& origin);

enum class Protection { kLocked, kLeftWritable };

Result<v1::SourceFile> ReadPolicyFile(LaunchOptions& options, std::string_view text,
                                      std::string_view source, std::string_view base = {},
                                      Protection protection = Protection::kLocked);

// A file of rules is locked only in the sessions that load it, so another may have changed it.
// Returns true if it warned.
bool WarnIfSessionWrote(const LaunchOptions& options, const std::string& path);

}  // namespace safehouse
