#include "sandbox/read_only_helper.h"

#include "lib/base/paths.h"
#include "sandbox/darwin/seatbelt/profile_text.h"
#include "sandbox/launch/apple_tools.h"

namespace safehouse {

Result<ProcessOutput> RunReadOnly(ProcessSpec spec, const Strings& readable,
                                  const CaptureOptions& options) {
  using seatbelt::Allow;
  using seatbelt::CallWithText;
  seatbelt::Forms open{CallWithText("literal", "/"), CallWithText("literal", "/dev/null")};
  for (const char* system :
       {"/usr", "/bin", "/opt/homebrew", "/nix/store", "/System/Library", "/System/Volumes/Preboot",
        "/Library/Developer", "/Applications/Xcode.app", "/private/var/select", "/dev/urandom"}) {
    open.push_back(CallWithText("subpath", system));
  }
  // A stub such as /usr/bin/git checks Xcode's licence and writes a cache, and can do neither here.
  if (const auto developer = FindDeveloperFolder("/")) {
    open.push_back(CallWithText("subpath", *developer));
    std::string& program = spec.arguments.at(0);
    if (ParentOf(program) == "/usr/bin" && FileType(*developer + program) != 0) {
      program.insert(0, *developer);
    }
  }
  for (const std::string& path : readable) {
    if (const auto real = RealPath(path)) open.push_back(CallWithText("subpath", *real));
  }
  const std::string profile = TRY(seatbelt::PrintProfile(
      {seatbelt::Deny({"process-info*", "nvram*", "file-link", "file-clone"}),
       Allow({"process-info*"}, {seatbelt::Call("target", {seatbelt::Symbol("same-sandbox")})}),
       Allow({"process-fork", "sysctl-read", "file-read-metadata"}),
       seatbelt::Deny({"sysctl-read"}, {CallWithText("sysctl-name-regex", "procargs")}),
       Allow({"file-read*", "process-exec*"}, std::move(open)),
       Allow({"file-write-data"}, {CallWithText("literal", "/dev/null")}),
       Allow({"mach-lookup"},
             {CallWithText("global-name", "com.apple.system.opendirectoryd.libinfo"),
              CallWithText("global-name", "com.apple.bsd.dirhelper")})},
      /*tag=*/{}));
  // Compiling a profile is not safe between fork and exec, so Apple's own launcher applies it.
  spec.arguments.insert(spec.arguments.begin(), {"/usr/bin/sandbox-exec", "-p", profile});
  spec.new_session = true;
  return CaptureProcess(std::move(spec), options);
}

}  // namespace safehouse
