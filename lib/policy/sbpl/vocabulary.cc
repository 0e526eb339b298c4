#include "lib/policy/sbpl/vocabulary.h"

#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {
namespace {

// Lists are words with a space on either side.
constexpr std::string_view kFileOperations =
    " file* file-read* file-read-data file-read-metadata file-read-xattr file-write* file-write-acl"
    " file-write-create file-write-data file-write-finderinfo file-write-flags file-write-mode"
    " file-write-owner file-write-setugid file-write-times file-write-unlink file-write-xattr"
    " file-chroot file-clone file-fsctl file-ioctl file-issue-extension file-link file-lock"
    " file-map-executable file-mknod file-mount file-mount-update file-revoke file-search"
    " file-test-existence file-unmount ";
constexpr std::string_view kNetworkOperations =
    " network* network-bind network-inbound network-outbound ";

// The first word of an operation's name.
constexpr std::string_view kSharedFamilies =
    " device ipc process pseudo signal socket syscall system ";
constexpr std::string_view kDarwinFamilies =
    " appleevent authorization boot darwin distributed dynamic fs generic hid iokit job keychain"
    " lsopen mach managed necp nvram qtn storage sysctl user ";

constexpr std::string_view kAliasesOfWildcards =
    " iokit-open ipc-posix-sem ipc-posix-shm process-exec ";

constexpr std::string_view kPatternFilters =
    " global-name local-name xpc-service-name sysctl-name ipc-posix-name iokit-property"
    " iokit-user-client-class iokit-registry-entry-class process-path xattr ";
constexpr std::string_view kPlainFilters =
    " require-all require-any require-not literal path subpath prefix regex path-literal"
    " path-prefix path-regex path-subpath path-ancestors vnode-type file-mode remote local target"
    " extension extension-class preference-domain appleevent-destination right-name info-type"
    " notification-name iokit-connection socket-domain socket-type socket-protocol control-name"
    " fsctl-command ioctl-command fcntl-command _IO signal-number syscall-number mac-policy-name"
    " nvram-variable process-name signing-identifier ";

bool Lists(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         list.find(Cat(" ", word, " ")) != std::string_view::npos;
}

std::string_view FamilyOf(std::string_view operation) {
  return operation.substr(0, operation.find_first_of("-*"));
}

}  // namespace

bool IsOperation(std::string_view name) {
  if (name == "default" || Lists(kFileOperations, name) || Lists(kNetworkOperations, name)) {
    return true;
  }
  const std::string_view stem = name.substr(0, name.size() - (name.ends_with('*') ? 1 : 0));
  return stem.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos &&
         (Lists(kSharedFamilies, FamilyOf(name)) || Lists(kDarwinFamilies, FamilyOf(name)));
}

Strings ResolveOperation(std::string_view name) {
  if (name == "file*") {
    return {"file-read*", "file-write*", "file-link",           "file-clone",
            "file-ioctl", "file-lock",   "file-map-executable", "file-issue-extension"};
  }
  if (name == "network*") return {"network-outbound", "network-bind", "network-inbound"};
  if (name == "process*") return {"process-exec*", "process-fork", "process-info*"};
  return {Lists(kAliasesOfWildcards, name) ? Cat(name, "*") : std::string(name)};
}

bool Includes(std::string_view group, std::string_view operation) {
  if (!group.ends_with('*')) return group == operation;
  return operation.starts_with(group.substr(0, group.size() - 1));
}

uint32_t AccessOf(std::string_view operation) {
  if (operation == "file-read-metadata") return v1::ACCESS_STAT;
  if (Includes("file-read*", operation) || Includes("process-exec*", operation) ||
      operation == "file-clone") {
    return v1::ACCESS_READ;
  }
  if (Includes("file-write*", operation) || operation == "file-link") return v1::ACCESS_WRITE;
  return Includes("network*", operation) ? v1::ACCESS_CONNECT : v1::ACCESS_NONE;
}

bool ExistsOnlyOnDarwin(std::string_view operation) {
  return Lists(kDarwinFamilies, FamilyOf(operation)) || operation == "file-issue-extension";
}

bool IsFilter(std::string_view name) {
  if (Lists(kPlainFilters, name) || HasPatternVariants(name)) return true;
  return (name.ends_with("-prefix") || name.ends_with("-regex")) &&
         HasPatternVariants(name.substr(0, name.rfind('-')));
}

bool HasPatternVariants(std::string_view name) { return Lists(kPatternFilters, name); }

bool IsReportingModifier(std::string_view name) {
  return Lists(" message no-log no-report report telemetry errno send-signal ", name);
}

}  // namespace safehouse::seatbelt
