#include "sandbox/warden/desktop/bridges.h"

#include <sys/socket.h>

#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "sandbox/guard/inside_request.h"
#include "sandbox/launch/secrets/trusted_tools.h"
#include "sandbox/warden/asking/proposals.h"

namespace safehouse {
namespace {

using v1::AccessRequest;

constexpr size_t kMaxImageBytes = 32 * kMebibyte;
constexpr int kToolSeconds = 5;
// So that a loop cannot fill the desktop with tabs, or the machine with processes.
constexpr int kMaxStartsPerMinute = 30;

bool IsWayland() { return !GetVariable("WAYLAND_DISPLAY").empty(); }

Strings PasteCommand() {
  if (kIsDarwin) {
    const char* script =
        "ObjC.import('AppKit'); $.NSFileHandle.fileHandleWithStandardOutput.writeData("
        "$.NSPasteboard.generalPasteboard.dataForType('public.png'))";
    return {"/usr/bin/osascript", "-l", "JavaScript", "-e", script};
  }
  if (IsWayland()) return {"wl-paste", "--type", "image/png"};
  return {"xclip", "-selection", "clipboard", "-t", "image/png", "-o"};
}

Strings CopyCommand() {
  if (kIsDarwin) return {"/usr/bin/pbcopy"};
  if (IsWayland()) return {"wl-copy", "--type", "text/plain"};
  return {"xclip", "-selection", "clipboard", "-i"};
}

bool IsWithinRate() {
  static std::mutex mutex;
  static int64_t minute = 0;
  static int starts = 0;
  const std::lock_guard lock(mutex);
  const int64_t now = NowMicros() / (60 * kMicrosPerSecond);
  if (std::exchange(minute, now) != now) starts = 0;
  return ++starts <= kMaxStartsPerMinute;
}

// Returns our end of its standard input, or with `for_output` of its standard output. It is not
// waited for, since a browser or the clipboard's owner stays.
Result<UniqueFd> Start(const Bridges& bridges, Strings command, bool for_output) {
  if (!bridges.session.setup().has_desktop()) {
    return Fail("this session was started without a desktop", "enable the feature that it needs");
  }
  if (!IsWithinRate()) return Fail("the session uses the desktop too often", "wait for a minute");
  const ProcessSpec spec = bridges.session.WithEvaluator([&](const Evaluator& evaluator) {
    return DesktopToolSpec(std::move(command), evaluator,
                           bridges.session.setup().state_directory());
  });
  auto [ours, theirs] = TRY(MakeSocketPair());
  const UniqueFd nothing = TRY(OpenFile("/dev/null", O_RDWR));
  SetSocketTimeout(ours.get(), kToolSeconds);
  TRY(bridges.watchdog.StartOutside(spec, {for_output ? nothing.get() : theirs.get(),
                                           for_output ? theirs.get() : nothing.get()}));
  return std::move(ours);
}

bool IsForbidden(const v1::Policy& policy, Feature feature) {
  return std::ranges::any_of(policy.bans(),
                             [&](const v1::Ban& ban) { return ban.module() == NameOf(feature); });
}

Result<> ObtainClipboard(const Bridges& bridges, std::string_view action) {
  if (HasFeature(bridges.session.policy(), Feature::kPasteImages)) return {};
  AccessRequest wanted =
      MakeRequest(AccessRequest::FEATURE, std::string(NameOf(Feature::kPasteImages)),
                  CommandOf(bridges.session));
  wanted.set_attempted("the clipboard");
  wanted.set_cost("The session can read an image that you copy, and replace what you copied");
  return ObtainFeature(bridges, Feature::kPasteImages, std::move(wanted), action);
}

// A session that claims a port falsely gains nothing, since a page of its own could lead there.
bool OpensAtOnce(const v1::Policy& policy, const v1::InsideRequest::OpenUrl& open) {
  if (policy.network().mode() == v1::NETWORK_MODE_OFF) return false;
  const bool is_served = open.is_own_port() && IsLoopbackUrl(open.url());
  return is_served || std::ranges::any_of(policy.modules(), [&](const v1::Module& module) {
           return IsLoginPage(module.name(), open.url());
         });
}

}  // namespace

Result<> ObtainFeature(const Bridges& bridges, Feature feature, AccessRequest wanted,
                       std::string_view action) {
  Session& session = bridges.session;
  v1::Denial denial;
  denial.set_target(wanted.attempted());
  const bool is_on = wanted.kind() == AccessRequest::URL && wanted.cost().empty();
  if (is_on) {
    denial.set_rule("a URL can carry data out, so it needs a yes");
    denial.set_fix("the person can open it themselves, or say yes in `safehouse dashboard`");
  } else {
    denial.set_rule(Cat("the feature ", NameOf(feature), " is off"));
    SuggestFeature(session.policy(), NameOf(feature), session.id(), denial);
  }
  if (!IsForbidden(session.policy(), feature) &&
      session.questions().Hold(std::move(wanted), bridges.has_gone)) {
    return {};
  }
  session.Record(CommandOf(session), action, denial);
  return Fail(Cat("cannot ", action, " ", denial.target(), ": ", denial.rule()), denial.fix());
}

Result<> Bridges::OpenUrl(const v1::InsideRequest::OpenUrl& open) const {
  const bool is_on = HasFeature(session.policy(), Feature::kOpenUrls) ||
                     session.questions().WasGranted(AccessRequest::URL);
  if (!is_on || !OpensAtOnce(session.policy(), open)) {
    AccessRequest wanted = MakeRequest(AccessRequest::URL, open.url(), CommandOf(session));
    if (is_on) {
      wanted.clear_choices();
      for (const v1::Choice choice : {v1::CHOICE_ONCE, v1::CHOICE_NO}) wanted.add_choices(choice);
    } else {
      wanted.set_cost(
          "With any yes but once, login pages and the session's ports then open unasked");
    }
    TRY(ObtainFeature(*this, Feature::kOpenUrls, std::move(wanted), "open"));
  }
  TRY(Start(*this, {kIsDarwin ? "/usr/bin/open" : "xdg-open", open.url()}, /*for_output=*/false));
  return {};
}

Result<std::string> Bridges::PasteImage() const {
  TRY(ObtainClipboard(*this, "read"));
  const UniqueFd output = TRY(Start(*this, PasteCommand(), /*for_output=*/true));
  std::string image = TRY(ReadAll(output.get(), kMaxImageBytes));
  // Some owners of a text, such as xclip, hand it over whatever type is asked for.
  if (!image.starts_with("\x89PNG")) {
    return Fail("the clipboard holds no PNG image", "a session can never read text from it");
  }
  return image;
}

Result<> Bridges::CopyText(const std::string& text) const {
  TRY(ObtainClipboard(*this, "write"));
  const UniqueFd input = TRY(Start(*this, CopyCommand(), /*for_output=*/false));
  return WriteAll(input.get(), text);
}

}  // namespace safehouse
