#include "sandbox/launch/secrets/trusted_tools.h"

#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

// Where `path` leads, and each folder in which a link on the way could be swapped for another.
Strings PlacesBehind(std::string_view path) {
  const ResolvedPath resolved = ResolvePath(path);
  Strings places{resolved.path};
  for (const ResolvedPath::Hop& link : resolved.links) places.emplace_back(ParentOf(link.path));
  return places;
}

}  // namespace

ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy,
                            std::string_view state_directory) {
  // The history has every project, and every grant of a running session, but not the caches.
  const auto is_writable = [&](std::string_view path) {
    return path.starts_with('/') && std::ranges::any_of(PlacesBehind(path), [&](const auto& place) {
             return GrantsOnHost(policy, v1::ACCESS_WRITE, place) ||
                    WasEverWritable(state_directory, place);
           });
  };
  // An entry may be a folder, a folder with a link to the program, or words that name files.
  const auto is_exposed = [&, program = arguments.at(0)](std::string_view entry) {
    const std::string inside = JoinPath(entry, program);
    return is_writable(entry) || (FileType(inside) != 0 && is_writable(inside)) ||
           std::ranges::any_of(Split(entry, ' '), [&](std::string_view word) {
             return is_writable(word.substr(word.find('=') + 1));
           });
  };
  Environment environment{{"HOME", GetVariable("HOME")}};
  for (const auto& [name, value] : CurrentEnvironment()) {
    std::vector<std::string_view> entries = Split(value, ':');
    std::erase_if(entries, is_exposed);
    if (!entries.empty()) environment[name] = Join(entries, ":");
  }
  Strings directories = SplitList(environment["PATH"], ':');
  std::erase_if(directories, [&](const std::string& directory) {
    return !directory.starts_with('/') || !RealPath(directory) ||
           std::ranges::any_of(PlacesBehind(directory),
                               [&](const std::string& place) { return policy.CanWrite(place); });
  });
  environment["PATH"] = directories.empty() ? "/usr/bin:/bin" : Join(directories, ":");
  environment["PWD"] = "/";
  return {.arguments = std::move(arguments), .environment = environment, .directory = "/"};
}

Environment DesktopVariables(Environment environment, std::string_view also) {
  constexpr std::string_view kNames =
      "HOME PATH USER LOGNAME LANG LC_* TZ DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_* KDE_* WSL_* "
      "DBUS_SESSION_BUS_ADDRESS DESKTOP_SESSION BROWSER SAFEHOUSE_STATE_DIR";
  const Strings patterns = SplitList(Cat(kNames, " ", also), ' ');
  std::erase_if(environment, [&](const auto& entry) {
    return std::ranges::none_of(
        patterns, [&](std::string_view pattern) { return MatchesName(pattern, entry.first); });
  });
  return environment;
}

ProcessSpec DesktopToolSpec(Strings arguments, const Evaluator& policy,
                            std::string_view state_directory, std::string_view also) {
  ProcessSpec spec = TrustedToolSpec(std::move(arguments), policy, state_directory);
  spec.environment = DesktopVariables(spec.environment.value_or(Environment()), also);
  return spec;
}

}  // namespace safehouse
