#include "cli/daemon/service/service_files.h"

#include <map>

#include "cli/daemon/service/templates.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

using TemplateValues = std::map<std::string_view, std::string>;

// In one pass, so that a value is never searched for further names.
std::string FillTemplate(std::string_view text, const TemplateValues& values) {
  std::string filled;
  bool is_name = false;
  for (const std::string_view piece : Split(text, '@')) {
    filled += is_name ? std::string_view(values.at(piece)) : piece;
    is_name = !is_name;
  }
  return filled;
}

std::string Substituted(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string escaped;
  for (const char& byte : text) {
    const auto found = escapes.find(byte);
    escaped += found == escapes.end() ? std::string_view(&byte, 1) : found->second;
  }
  return escaped;
}

std::string XmlText(std::string_view text) {
  return Substituted(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}});
}

std::string InSystemdQuotes(std::string_view text) {
  return Substituted(text, {{'%', "%%"}, {'\\', "\\\\"}, {'"', "\\\""}});
}

// systemd refuses a program whose name has a quote or a backslash, but takes any argument.
std::string SystemdCommand(const std::string& program) {
  if (ShellQuote(program) == program) return InSystemdQuotes(program);
  return Cat(R"(/bin/sh -c 'exec "$$0"' ")", Substituted(InSystemdQuotes(program), {{'$', "$$"}}),
             '"');
}

}  // namespace

std::string ServiceName(ServiceKind kind, const Locations& locations) {
  const std::string_view stem = kind == ServiceKind::kLaunchd ? "local.safehouse" : "safehouse";
  if (locations.state_directory == locations.default_state_directory) return std::string(stem);
  return Cat(stem, "-", StableDigest(locations.state_directory));
}

Strings ServicePaths(ServiceKind kind, const Locations& locations) {
  const std::string name = ServiceName(kind, locations);
  if (kind == ServiceKind::kLaunchd) {
    return {JoinPath(locations.home, Cat("Library/LaunchAgents/", name, ".plist"))};
  }
  const std::string stem = JoinPath(ParentOf(locations.config_directory), "systemd/user/" + name);
  return {stem + ".socket", stem + ".service"};
}

Result<std::vector<ServiceFile>> RenderServiceFiles(ServiceKind kind, const Locations& locations,
                                                    const std::string& daemon_program) {
  const bool launchd = kind == ServiceKind::kLaunchd;
  const std::string socket = DaemonSocketPath(locations.state_directory);
  if (const size_t limit = launchd ? 103 : 107; socket.size() > limit) {
    return Fail(
        Cat("a service manager cannot listen on ", socket, ": it is over ", limit, " bytes"),
        "set SAFEHOUSE_STATE_DIR to a shorter path, or let the daemon start on demand");
  }
  TemplateValues values{{"NAME", ServiceName(kind, locations)},
                        {"COMMAND", daemon_program},
                        {"SOCKET", socket},
                        {"STATE", locations.state_directory},
                        {"CONFIG_HOME", std::string(ParentOf(locations.config_directory))},
                        {"STATE_HOME", std::string(ParentOf(locations.default_state_directory))}};
  for (auto& [name, value] : values) {
    if (HasControlCharacter(value) || !IsValidUtf8(value)) {
      return Fail(Cat("a service file cannot name ", Printable(value)),
                  "use a path of printable UTF-8, or let the daemon start on demand");
    }
    value = launchd ? XmlText(value) : InSystemdQuotes(value);
  }
  const Strings paths = ServicePaths(kind, locations);
  if (launchd)
    return std::vector{ServiceFile{paths[0], FillTemplate(kLaunchdAgentTemplate, values)}};
  values["COMMAND"] = SystemdCommand(daemon_program);
  values["SOCKET"] = Substituted(socket, {{'%', "%%"}});  // ListenStream knows no quotes
  return std::vector{ServiceFile{paths[0], FillTemplate(kSystemdSocketTemplate, values)},
                     ServiceFile{paths[1], FillTemplate(kSystemdServiceTemplate, values)}};
}

}  // namespace safehouse
