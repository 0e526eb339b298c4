#include "sandbox/linux/apparmor.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"

namespace safehouse {
namespace {

std::string AppArmorLiteral(std::string_view path) {
  std::string quoted = "\"";
  for (const char byte : path) {
    if (std::string_view("\\\"*?[]{}^,@").find(byte) != std::string_view::npos) quoted += '\\';
    quoted += byte;
  }
  return quoted + '"';
}

}  // namespace

bool AppArmorMayWithholdNamespaces() {
  const std::string label(Trim(ReadFile("/proc/self/attr/apparmor/current").value_or("")));
  if (label.empty() || label.ends_with(" (unconfined)")) return false;
  if (label != "unconfined") return true;
  const auto restricted = ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
  // A switch that we may not read could be on.
  return restricted ? Trim(*restricted) != "0" : restricted.error().system_code != ENOENT;
}

// The profile is spelled out, so that the user sees all that goes to root.
std::string CommandToAddAppArmorProfile() {
  const std::string program = JoinPath(InstallPrefix().value_or("/usr"), "bin/safehouse");
  const std::string name = Cat("safehouse-", StableDigest(program));
  const std::string profile = Cat("abi <abi/4.0>, profile ", name, " ", AppArmorLiteral(program),
                                  " flags=(unconfined) { userns, }");
  return Cat("printf '%s\\n' ", ShellQuote(profile), " | sudo sh -c 'tee /etc/apparmor.d/", name,
             " | apparmor_parser -r'");
}

}  // namespace safehouse
