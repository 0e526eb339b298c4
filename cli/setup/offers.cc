#include "cli/setup/offers.h"

#include "cli/common/own_command.h"
#include "cli/daemon/service/service_manager.h"
#include "lib/base/file_edits.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "sandbox/launch/inside_tools.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

std::string StartUpFile(std::string_view shell, const std::string& home) {
  const auto folder = [](const char* variable, const std::string& usual) {
    return GetVariable(variable).starts_with('/') ? GetVariable(variable) : usual;
  };
  if (shell == "zsh") return folder("ZDOTDIR", home) + "/.zshrc";
  if (shell == "fish") return folder("XDG_CONFIG_HOME", home + "/.config") + "/fish/config.fish";
  // The terminals of macOS start login shells, which do not read .bashrc.
  const bool is_login =
      kIsDarwin && (FileType(home + "/.bash_profile") != 0 || FileType(home + "/.profile") == 0);
  return home + (is_login ? "/.bash_profile" : "/.bashrc");
}

bool CallsShellInit(const std::string& file) {
  const std::string text = ReadFile(file).value_or("");
  return std::ranges::any_of(SplitLines(text), [](std::string_view line) {
    const size_t name = line.find("safehouse");
    return !Trim(line).starts_with('#') && line.find(" shell-init", name) != line.npos;
  });
}

bool HasAskTable(const std::string& file) {
  const std::string text = ReadFile(file).value_or("");
  return std::ranges::any_of(SplitLines(text), [](std::string_view line) {
    const size_t start = std::min(line.find_first_not_of(" \t[\"'"), line.size());
    const std::string_view key = line.substr(start);
    return key.substr(0, key.find_first_of(" \t].=\"'")) == "ask";
  });
}

// A folder in HOME may join PATH only after the start-up file has been read.
Result<std::string> OwnCommandWord(const std::string& home) {
  const std::string own = TRY(LastingOwnPath());
  if (IsStrictlyWithin(own, home)) return Cat("~/", ShellQuote(RelativeTo(own, home)));
  return FindProgram("safehouse", GetVariable("PATH")) == own ? "safehouse" : ShellQuote(own);
}

// Appending keeps the file's links, mode and owner, so one that Stow has linked stays linked.
Result<> Append(const std::string& file, const std::string& text, const Locations& locations,
                bool (*is_done)(const std::string& file)) {
  const std::string by_hand = "add those lines yourself, where your dotfiles are kept";
  for (const ResolvedPath::Hop& link : ResolvePath(file).links) {
    if (SessionMayHaveWritten(locations.state_directory, link.path)) {
      return Fail(Cat(link.path, " is a link made while a session could write there"), by_hand);
    }
  }
  TRY(MakeDirectories(std::string(ParentOf(file)), 0755));
  const UniqueFd lock = TRY(LockDirectory(ParentOf(file)));
  if (is_done(file)) return {};
  const std::string before = TRY(ReadFileIfPresent(file)).value_or("");
  const Result<UniqueFd> opened = OpenFile(file, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (!opened) return Fail(opened.error().cause, by_hand);
  const std::string_view gap = before.empty() ? "" : before.ends_with('\n') ? "\n" : "\n\n";
  return WriteAll(opened->get(), Cat(gap, text));
}

}  // namespace

Result<std::vector<Offer>> ShellOffers(const Locations& locations) {
  const std::string own = TRY(OwnCommandWord(locations.home));
  std::vector<Offer> offers;
  for (const std::string_view shell : {"bash", "zsh", "fish"}) {
    const std::string file = StartUpFile(shell, locations.home);
    const bool is_used = BaseName(GetVariable("SHELL")) == shell ||
                         (FileType(file) != 0 && FindProgram(shell, GetVariable("PATH")));
    if (!is_used || CallsShellInit(file)) continue;
    const std::string call = Cat(own, " shell-init ", shell);
    const std::string text =
        Cat("# Runs coding agents under Safehouse. `command claude` runs one without it.\n",
            shell == "fish" ? call + " | source" : Cat("eval \"$(", call, ")\""), "\n");
    offers.push_back({"shell", Cat("To confine agents by default in ", shell), file, text,
                      [=] { return Append(file, text, locations, CallsShellInit); }});
  }
  return offers;
}

Result<std::vector<Offer>> NotificationOffers(const Locations& locations) {
  const std::string file = JoinPath(locations.config_directory, kUserPolicyName);
  const bool can_show =
      kIsDarwin || (HasDesktop() && FindProgram("notify-send", GetVariable("PATH")));
  if (!can_show || HasAskTable(file)) return std::vector<Offer>();
  const std::string text =
      "# A refused call waits while a desktop notification asks you about it.\n[ask]\nnotify = "
      "true\n";
  return std::vector<Offer>{{"notifications", "To be asked instead of finding a refusal later",
                             file, text,
                             [=] { return Append(file, text, locations, HasAskTable); }}};
}

Result<std::vector<Offer>> LoginOffers(const Locations& locations) {
  const ServiceManager manager(kLocalServiceKind, locations, GetVariable("PATH"));
  if (!manager.CheckPresent() || manager.IsLoaded()) return std::vector<Offer>();
  const std::string program = LastingProgramPath(TRY(FindOwnProgram("safehoused")));
  const std::vector<ServiceFile> files =
      TRY(RenderServiceFiles(kLocalServiceKind, locations, program));
  std::string text;
  for (const ServiceFile& file : files) {
    if (files.size() > 1) text += Cat("# ", BaseName(file.path), "\n");
    text += file.content;
  }
  const std::string place = files.size() > 1 ? Cat(ParentOf(files[0].path)) : files[0].path;
  const auto install = [=]() -> Result<> {
    TRY(InstallService(manager, files, locations));
    return {};
  };
  return std::vector<Offer>{{"login", "To start the daemon at login", place, text, install}};
}

}  // namespace safehouse
