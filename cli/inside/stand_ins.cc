#include "cli/inside/stand_ins.h"

#include "cli/inside/broker_link.h"
#include "cli/inside/warden_socket.h"
#include "lib/base/files.h"
#include "lib/ipc/briefing.h"
#include "lib/policy/host_name.h"
#include "lib/policy/requests.h"
#include "sandbox/guard/inside_request.h"

namespace safehouse {
namespace {

Result<> OpenPage(const Strings& arguments) {
  if (arguments.size() != 1)
    return Fail("only one web page can be opened here", "give its URL alone");
  v1::InsideRequest request;
  const std::string& url = arguments[0];
  for (const char letter : url) {  // as a browser would
    const bool is_plain = letter > ' ' && letter < 127;
    *request.mutable_open()->mutable_url() +=
        is_plain ? Cat(letter) : Cat("%", ToHex({&letter, 1}));
  }
  const auto server = ParseEndpoint(AuthorityOf(url), url.starts_with("https") ? 443 : 80);
  request.mutable_open()->set_is_own_port(server && IsOwnPort(server->port));
  TRY(CallOwnWarden(request));
  return {};
}

Result<std::string> PastedImage() {
  v1::InsideRequest request;
  request.mutable_paste();
  return TRY(CallOwnWarden(request)).data();
}

// The arguments that are neither options nor their values.
Strings OperandsOf(const Strings& arguments) {
  Strings operands;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool takes_value =
        word->starts_with("-se") ||
        Contains(Split("-t -target --type -d -display -loops -pboard", ' '), *word);
    if (!word->starts_with('-')) operands.push_back(*word);
    if (takes_value && ++word == arguments.end()) break;
  }
  return operands;
}

Result<> Copy(std::string_view name, const Strings& operands) {
  std::string text = name == "wl-copy" ? Join(operands, " ") : "";
  if (name == "xclip") {
    for (const std::string& file : operands) text += TRY(ReadFile(file, kMaxInsideRequestBytes));
  }
  if (operands.empty()) text = TRY(ReadAll(STDIN_FILENO, kMaxInsideRequestBytes));
  if (text.empty()) return Fail("there is no text to copy", "give it on standard input");
  v1::InsideRequest request;
  request.set_copy(text);
  TRY(CallOwnWarden(request));
  return {};
}

// These programs spell the same few options in many ways.
Result<> UseClipboard(std::string_view name, const Strings& arguments) {
  const auto has = [&](std::string_view spellings) {
    return std::ranges::any_of(Split(spellings, ' '), [&](std::string_view spelling) {
      return std::ranges::any_of(arguments, [&](const std::string& argument) {
        return argument == spelling || argument.ends_with(Cat("=", spelling));
      });
    });
  };
  const bool reads = name.ends_with("paste") || has("-o -out --output -bo -ob") ||
                     (name == "xsel" && !has("-i --input -bi -ib") && isatty(STDIN_FILENO) != 0);
  if (has("-version --version -h -help --help")) {
    return WriteAll(STDOUT_FILENO,
                    Cat(name, ": Safehouse's stand-in, which copies text and pastes images\n"));
  }
  // Under X11 the default is the primary selection, which is not the clipboard.
  if (name.starts_with('x') ? !has("clipboard clip c -b --clipboard -bi -ib -bo -ob")
                            : has("-p --primary")) {
    return Fail("a session can use only the clipboard",
                "name it, as in `xclip -selection clipboard`");
  }
  if (!reads) return Copy(name, OperandsOf(arguments));
  const bool lists = has("TARGETS -l --list-types");
  if (!lists && name != "pngpaste" && !has("image/png image")) {
    return Fail("a session can never read text from the clipboard", "paste it into the terminal");
  }
  const std::string image = TRY(PastedImage());
  if (name == "pngpaste" && !arguments.empty() && arguments.back() != "-") {
    return WriteFileAtomically(arguments.back(), image, 0644);
  }
  return WriteAll(STDOUT_FILENO, lists ? "image/png\n" : image);
}

// A question about ports is answered outside, and any other by the real program.
Result<> StandInForLsof(Strings arguments) {
  v1::InsideRequest request;
  request.mutable_ports()->mutable_lsof_arguments()->Assign(arguments.begin(), arguments.end());
  if (const auto response = CallOwnWarden(request); response && !response->data().empty()) {
    const std::string& output = response->data();
    TRY(WriteAll(STDOUT_FILENO, output.substr(0, output.size() - 1)));
    _exit(output.back() == '0' ? 0 : 1);
  }
  arguments.insert(arguments.begin(), TRY(FindRealProgram("lsof")));
  return BecomeProgram(arguments);
}

}  // namespace

std::optional<Result<>> RunStandIn(std::string_view name, const Strings& arguments) {
  if (name == kBriefingProgram) return RunBriefing(arguments);
  if (name == "ssh") return StandInForSsh(arguments);
  if (name == "git-credential") return StandInForCredentialHelper(arguments);
  if (name == "gpg") return StandInForGpg(arguments);
  if (name == "ssh-keygen") return StandInForSshKeygen(arguments);
  if (name == "gh") return StandInForGh(arguments);
  if (name == "lsof") return StandInForLsof(arguments);
  if (name == "xdg-open" || name == "open") return OpenPage(arguments);
  if (Contains(Split("xclip xsel wl-copy wl-paste pbcopy pbpaste pngpaste", ' '), name)) {
    return UseClipboard(name, arguments);
  }
  return std::nullopt;
}

}  // namespace safehouse
