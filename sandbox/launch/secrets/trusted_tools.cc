#include "sandbox/launch/secrets/trusted_tools.h"

#include "lib/base/path_resolution.h"
#include "lib/policy/pattern.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {

ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy) {
  Environment environment = CurrentEnvironment();
  Strings directories = SplitList(environment["PATH"], ':');
  std::erase_if(directories, [&](const std::string& directory) {
    const auto real = RealPath(directory);
    return !directory.starts_with('/') || !real || policy.CanWrite(*real);
  });
  environment["PATH"] = directories.empty() ? "/usr/bin:/bin" : Join(directories, ":");
  environment["PWD"] = "/";
  return {.arguments = std::move(arguments), .environment = environment, .directory = "/"};
}

ProcessSpec DesktopToolSpec(Strings arguments, const Evaluator& policy) {
  constexpr std::string_view kDesktopVariables =
      "PATH USER LOGNAME LANG LC_* TZ DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS "
      "XDG_* DESKTOP_SESSION KDE_* WSL_* BROWSER SAFEHOUSE_STATE_DIR";
  const auto is_writable = [&](std::string_view entry) {
    const std::string_view path = entry.substr(0, entry.find(' '));
    return path.starts_with('/') && GrantsOnHost(policy, v1::ACCESS_WRITE, ResolvePath(path).path);
  };
  ProcessSpec spec = TrustedToolSpec(std::move(arguments), policy);
  Environment kept{{"HOME", GetVariable("HOME")}};
  for (const auto& [name, value] : spec.environment.value_or(Environment())) {
    std::vector<std::string_view> entries = Split(value, ':');
    std::erase_if(entries, is_writable);
    const auto names_it = [&, &variable = name](auto pattern) {
      return MatchesName(pattern, variable);
    };
    if (!entries.empty() && std::ranges::any_of(Split(kDesktopVariables, ' '), names_it)) {
      kept[name] = Join(entries, ":");
    }
  }
  spec.environment = std::move(kept);
  return spec;
}

}  // namespace safehouse
