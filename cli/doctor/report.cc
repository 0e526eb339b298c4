#include "cli/doctor/report.h"

#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"
#include "lib/ipc/version.h"
#include "lib/policy/secret_content.h"
#include "sandbox/resolve/profile_text.h"
#include "sandbox/views/credentials.h"

namespace safehouse {
namespace {

// An error may quote any value from the user's policy. Its file and line say enough.
std::string WithoutQuotations(std::string text) {
  const size_t first = text.find_first_of("`\"");
  const size_t last = text.find_last_of("`\"");
  return first == last ? text : text.replace(first, last - first + 1, "<quoted>");
}

std::string Shareable(std::string text, const Strings& homes) {
  for (const std::string& home : homes) {
    for (size_t at = 0; home.size() > 1 && (at = text.find(home, at)) != std::string::npos;) {
      text.replace(at, home.size(), "~");
    }
  }
  std::replace(text.begin(), text.end(), '\n', ' ');
  const Strings words = Mapped(RedactArguments(SplitList(text, ' ')),
                               [](const std::string& word) { return views::Scrubbed(word, {}); });
  return Printable(Join(words, " "));
}

std::string SystemName() {
  const char* script = kIsDarwin ? "echo macOS $(sw_vers -productVersion) $(sw_vers -buildVersion)"
                                 : ". /etc/os-release && echo \"$PRETTY_NAME\"";
  const auto said = CaptureProcess({{"/bin/sh", "-c", script}, Environment{{"PATH", "/usr/bin"}}});
  return said && said->status == 0 ? Printable(Trim(said->out)) : "unknown";
}

// Seatbelt compiles the profile again at each launch.
Result<std::string> TimeSeatbelt(const v1::Policy& policy) {
  const std::string profile = TRY(RenderOwnProfile(policy));
  const ProcessSpec spec{{"/usr/bin/sandbox-exec", "-p", profile, "/usr/bin/true"}, {}, "/"};
  const int64_t started = NowMicros();
  const ProcessOutput output = TRY(CaptureProcess(spec));
  if (output.status != 0) return Fail(Cat("sandbox-exec exited ", output.status, ": ", output.err));
  return Cat(profile.size(), " bytes, applied in ", (NowMicros() - started) / 1000, " ms");
}

std::string ReportText(const Diagnosis& diagnosis, const Strings& homes) {
  const auto shareable = [&](const std::string& cause, const std::string& fix) {
    return Shareable(
        Cat(WithoutQuotations(cause), fix.empty() ? "" : "; fix: ", WithoutQuotations(fix)), homes);
  };
  utsname kernel{};
  uname(&kernel);
  std::vector<Strings> rows{
      {"safehouse", std::string(kVersion)},
      {"daemon", diagnosis.daemon ? Printable(diagnosis.daemon->version()) : "not running"},
      {"system", SystemName()},
      {"kernel", Cat(kernel.sysname, " ", kernel.release, " ", kernel.machine)},
      {"compiler", __VERSION__}};
  if (diagnosis.policy) {
    rows.push_back({"policy", Cat(diagnosis.policy->files_size(), " rules, compiled in ",
                                  diagnosis.policy_micros / 1000, " ms")});
  }
  if (kIsDarwin && diagnosis.policy) {
    const Result<std::string> timed = TimeSeatbelt(*diagnosis.policy);
    rows.push_back({"profile", timed ? *timed : shareable(timed.error().cause, "")});
  }
  for (const GuaranteeStatus& guarantee : diagnosis.guarantees) {
    const char* held = diagnosis.tried.contains(guarantee.name) ? "proved" : "holds";
    const std::string gap = guarantee.gap.empty() ? "" : ": " + shareable(guarantee.gap, "");
    rows.push_back({guarantee.name, Cat(guarantee.holds ? held : "missing", gap)});
  }
  for (const Error& error : diagnosis.warnings) {
    rows.push_back({"warning", shareable(error.cause, error.fix)});
  }
  for (const Error& error : diagnosis.problems) {
    rows.push_back({"error", shareable(error.cause, error.fix)});
  }
  return FormatColumns(rows);
}

}  // namespace

Result<std::string> WriteBugReport(const Diagnosis& diagnosis, std::string file) {
  if (file.empty()) file = "safehouse-report.txt";
  // HOME may be a link. The longer spelling goes first, since it may hold the other.
  Strings homes{TRY(FindLocations()).home, NormalizePath(GetVariable("HOME"))};
  if (homes[0].size() < homes[1].size()) std::swap(homes[0], homes[1]);
  // A session may have left a link or a FIFO under this name.
  const auto output = OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
  if (!output) return Fail(output.error().cause, "name another place with --report=FILE");
  TRY(WriteAll(output->get(), ReportText(diagnosis, homes)));
  return RealPath(file);
}

}  // namespace safehouse
