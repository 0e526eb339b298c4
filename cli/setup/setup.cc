#include <array>

#include "cli/setup/broker_mends.h"
#include "cli/setup/offers.h"
#include "cli/setup/trial_runner.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_control.h"
#include "lib/policy/denials.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

constexpr size_t kDenialsShown = 3;

std::string_view KindName(const Finding& finding) {
  constexpr std::array kNames{"works", "breaks", "differs", "fails outside too", "skipped"};
  return kNames.at(static_cast<size_t>(finding.kind));
}

bool IsTrouble(const Finding& finding) {
  return finding.kind == Finding::Kind::kBreaks || finding.kind == Finding::Kind::kDiffers;
}

void PrintFinding(const Finding& finding, const std::string& home) {
  constexpr size_t kNameWidth = 14;
  const Style style = IsTrouble(finding)                      ? Style::kRed
                      : finding.kind == Finding::Kind::kWorks ? Style::kGreen
                                                              : Style::kDim;
  PrintLine(Cat("  ", finding.name,
                std::string(kNameWidth - std::min(finding.name.size(), kNameWidth - 1), ' '),
                Styled(style, KindName(finding)), finding.detail.empty() ? "" : ": ",
                Printable(finding.detail)));
  if (!IsTrouble(finding) || finding.mends_were_tried) return;
  const auto note = [](const std::string& text) { PrintLine(Cat("      ", Printable(text))); };
  for (size_t i = 0; i < std::min(finding.denials.size(), kDenialsShown); ++i) {
    const v1::Denial& denial = finding.denials[i];
    note(Cat("refused: ", OperationName(denial.operation()), " ",
             AbbreviateHome(denial.target(), home)));
    if (!denial.fix().starts_with("safehouse allow ")) note(Cat("  fix: ", denial.fix()));
  }
  note(finding.mends.empty() ? "No mend was found that makes it work."
                             : "Its mend has not been tried. Run setup again after making it.");
}

JsonObject FindingAsJson(const Finding& finding) {
  const auto denials = Mapped(finding.denials, [](const v1::Denial& denial) {
    return JsonObject()
        .Text("operation", OperationName(denial.operation()))
        .Text("target", denial.target())
        .Text("rule", denial.rule());
  });
  const auto mends = Mapped(finding.mends, [](const Mend& mend) {
    return JsonObject()
        .Text("key", mend.table.empty() ? mend.key : Cat(mend.table, ".", mend.key))
        .Text("value", mend.value)
        .Text("cost", mend.cost)
        .Text("risk", mend.risk);
  });
  return JsonObject()
      .Text("name", finding.name)
      .Text("result", KindName(finding))
      .Text("detail", finding.detail)
      .Objects("denials", denials)
      .Objects("mends", mends)
      .Bool("mends_were_tried", finding.mends_were_tried);
}

// The ordinary mends are one offer, and each risky mend is another.
Result<std::vector<Offer>> PolicyOffers(const std::vector<Finding>& findings,
                                        const v1::Policy& policy, const LaunchOptions& options,
                                        DaemonClient& daemon) {
  Mends all = BrokerMends(policy, options.locations);
  for (const Finding& finding : findings) {
    for (const Mend& mend : finding.mends) {
      const auto known = std::ranges::find(all, mend);
      if (known != all.end() && !Contains(known->trials, finding.name))
        known->trials.push_back(finding.name);
      if (known == all.end()) all.push_back(mend);
    }
  }
  std::vector<Mends> groups(1);
  for (const Mend& mend : all)
    (mend.risk.empty() ? groups[0] : groups.emplace_back()).push_back(mend);
  std::vector<Offer> offers;
  for (const Mends& group : groups) {
    if (group.empty()) continue;
    const std::string text = TRY(WithMends("", group, daemon));
    offers.push_back({"policy", "To mend that in all your projects",
                      JoinPath(options.locations.config_directory, kUserPolicyName), text,
                      [group, &options, &daemon] { return SaveMends(group, options, daemon); },
                      group[0].risk});
    if (!group[0].risk.empty()) offers.back().purpose = Cat("For ", Join(group[0].trials, ", "));
  }
  return offers;
}

void PrintOffer(const Offer& offer, const std::string& home) {
  PrintLine(Cat("\n", offer.purpose, ", add this to ", Printable(AbbreviateHome(offer.file, home)),
                ":\n"));
  for (const std::string_view line : SplitLines(offer.text)) {
    PrintLine(line.empty() ? "" : Cat("    ", PrintableWithTabs(line)));
  }
  PrintLine("");
  if (!offer.risk.empty()) PrintLine(Styled(Style::kRed, Cat("This is risky: ", offer.risk, ".")));
}

struct Outcome {
  std::string_view state;  // "made", "declined", "offered" or "failed"
  std::string note;
  Error error{};
};

Outcome Decide(const Offer& offer, const Arguments& arguments) {
  if (arguments.Has("yes") && !offer.risk.empty()) {
    return {"offered", "Not changed: --yes leaves out what is risky. Run setup without it."};
  }
  if (!arguments.Has("yes")) {
    const Result<bool> agreed = arguments.Has("json") ? Fail("") : Confirm("Make this change?");
    if (!agreed) return {"offered", "Not changed. Run setup on a terminal, or pass --yes."};
    if (!*agreed) return {"declined", "Not changed."};
  }
  const Result<> made = offer.make();
  if (!made) return {"failed", "Not changed.", made.error()};
  return {"made", offer.kind == "shell" ? "Done. It holds in new shells." : "Done."};
}

Result<int> Setup(const Arguments& arguments) {
  const bool as_json = arguments.Has("json");
  Arguments policy_options = arguments;
  std::erase_if(policy_options.options, [](const Arguments::Given& given) {
    return given.name == "yes" || given.name == "json";
  });
  const Locations locations = TRY(FindLocations());
  TRY(CheckNotConfined(locations));
  const LaunchOptions options =
      TRY(ReadLaunchOptions(policy_options, {}, HomeAsWorkdir::kMeansNone));
  const std::string& home = locations.home;
  const ResolvedPolicy here = TRY(PreparePolicy(options));
  const std::string& workdir = here.policy().workdir();
  if (!as_json) {
    PrintWarnings(here);
    PrintLine(workdir.empty()
                  ? "Trying your tools. Run this in a project to try its toolchains too.\n"
                  : Cat("Trying your tools in ", Printable(AbbreviateHome(workdir, home)), "\n"));
  }
  DaemonClient daemon = TRY(DaemonClient::Connect(options.locations));
  const std::vector<Finding> findings =
      TRY(TryTools(here, policy_options, daemon, [&](const Finding& finding) {
        if (!as_json) PrintFinding(finding, home);
      }));
  const bool all_work = std::ranges::none_of(findings, IsTrouble);
  if (!as_json && all_work) PrintLine("\nNothing that was tried would break.");

  std::vector<Offer> offers = TRY(PolicyOffers(findings, here.policy(), options, daemon));
  // Start at login comes last, since it restarts the daemon.
  for (const auto more : {ShellOffers, NotificationOffers, LoginOffers}) {
    for (Offer& offer : TRY(more(options.locations))) offers.push_back(std::move(offer));
  }
  std::vector<JsonObject> changes;
  bool any_failed = false;
  for (const Offer& offer : offers) {
    if (!as_json) PrintOffer(offer, home);
    const Outcome outcome = Decide(offer, arguments);
    const bool failed = outcome.state == "failed";
    any_failed = any_failed || failed;
    if (!as_json && failed) PrintError(outcome.error);
    if (!as_json) PrintLine(outcome.note);
    changes.push_back(JsonObject()
                          .Text("kind", offer.kind)
                          .Text("file", offer.file)
                          .Text("text", offer.text)
                          .Text("risk", offer.risk)
                          .Text("state", outcome.state)
                          .Text("error", outcome.error.cause));
  }
  const auto warnings = Mapped(here.warnings(), [](const v1::Notice& warning) {
    return JsonObject().Text("text", warning.text()).Text("fix", warning.fix());
  });
  JsonObject json;
  json.Bool("ok", all_work).Text("workdir", workdir);
  json.Objects("trials", Mapped(findings, FindingAsJson)).Objects("changes", changes);
  Report(arguments, json.Objects("warnings", warnings), "");
  return any_failed ? 1 : 0;
}

const CommandHandler kSetup("setup", Setup);

}  // namespace
}  // namespace safehouse
