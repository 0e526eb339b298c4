#include "cli/inside/broker_link.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse {
namespace {

// The user's own choice may be a program that the session cannot see, and any can verify.
Strings OwnSigningCommand(const std::string& setting, const char* usual, Strings arguments) {
  const std::string own = OwnGitSetting(setting);
  const bool is_usable =
      access(own.c_str(), X_OK) == 0 || (!own.empty() && FindProgram(own, GetVariable("PATH")));
  arguments.insert(arguments.begin(), is_usable ? own : usual);
  return arguments;
}

bool HasOwnKeyring() { return access(GetVariable("GNUPGHOME").c_str(), W_OK) == 0; }

// Nothing if it is left to the session's own programs.
Result<std::optional<std::string>> SignOutside(v1::BrokerRequest::Service service,
                                               const std::string& key, const std::string& payload) {
  v1::BrokerRequest request;
  request.set_service(service);
  request.set_expected_key(key);
  const Result<v1::Signable> signable = ParseSignable(payload);
  if (!signable) return std::nullopt;
  request.set_subject(signable->email());
  const std::optional<BrokerLink> link = TRY(BrokerLink::Open(request));
  if (!link) return std::nullopt;
  (void)SendFrame(link->socket(), payload);
  const Result<Frame> signature = ReceiveFrame(link->socket());
  TRY(link->Finish());
  if (!signature) return Failure(signature.error());
  return signature->bytes;
}

Error WhyNotSigned() {
  return {
      "the session could not sign this itself, and Safehouse signs only a commit or a tag in your "
      "own name",
      "a project's own user.email does not count; set it with `git config --global`, or in an "
      "includeIf"};
}

Result<> SignInside(const Strings& command, const std::string& input) {
  const ProcessOutput output =
      TRY(CaptureProcess({command}, {.input = input, .timeout_seconds = 300}));
  TRY(WriteAll(STDOUT_FILENO, output.out));
  TRY(WriteAll(STDERR_FILENO, output.err));
  return output.status == 0 ? Result<>() : Failure(WhyNotSigned());
}

// Gives gpg a keyring with the user's public keys and trust, so that it parses signatures in here.
Result<> UsePublicKeys() {
  const std::string keyring = TemporaryPath("gnupg-" + GetVariable("SAFEHOUSE_SESSION"));
  if (FileType(keyring) == 0) {
    v1::BrokerRequest request;
    request.set_service(v1::BrokerRequest::PUBLIC_KEYS);
    const std::optional<BrokerLink> link = TRY(BrokerLink::Open(request));
    if (!link) return {};
    const std::string draft = Cat(keyring, "-", getpid());
    TRY(MakeDirectories(draft));
    for (const char* option : {"--import", "--import-ownertrust"}) {
      TRY(CaptureProcess({{"gpg", "--homedir", draft, "--batch", "--no-autostart", option}},
                         {.input = ReceiveFrame(link->socket()).value_or(Frame()).bytes}));
    }
    TRY(link->Finish());
    TRY(CaptureProcess(
        {{"gpg", "--homedir", draft, "--batch", "--no-autostart", "--check-trustdb"}}));
    if (rename(draft.c_str(), keyring.c_str()) != 0) (void)RemoveTree(draft);
  }
  setenv("GNUPGHOME", keyring.c_str(), 1);
  return {};
}

Result<> PlayGpg(const Strings& arguments) {
  const auto own = [&] { return OwnSigningCommand("gpg.program", "gpg", arguments); };
  if (HasOwnKeyring()) return BecomeProgram(own());
  if (!Contains(arguments, "-bsau")) {
    TRY(UsePublicKeys());
    return BecomeProgram(own());
  }
  const std::string payload = TRY(ReadAll(STDIN_FILENO, kLargestGitMessage));
  const auto signature =
      TRY(SignOutside(v1::BrokerRequest::SIGN_WITH_GPG, arguments.back(), payload));
  return signature ? WriteAll(STDOUT_FILENO, *signature) : SignInside(own(), payload);
}

}  // namespace

Result<> StandInForGpg(const Strings& arguments) {
  Result<> done = PlayGpg(arguments);
  // An older git does not show why gpg failed.
  if (const auto gits =
          done ? Fail("")
               : OpenFile(Cat("/proc/", getppid(), "/fd/2"), O_WRONLY | O_APPEND | O_NOCTTY)) {
    dup2(gits->get(), STDERR_FILENO);
  }
  return done;
}

// Git runs "ssh-keygen -Y sign -n git -f KEY [-U] FILE", and reads FILE.sig.
Result<> StandInForSshKeygen(const Strings& arguments) {
  const auto own = [&] { return OwnSigningCommand("gpg.ssh.program", "ssh-keygen", arguments); };
  if (arguments.size() < 7 || arguments[1] != "sign") return BecomeProgram(own());
  // Looking at a key in the user's own folder would count as an attempt to read it.
  const std::string& key = arguments[5];
  if (key.find("/.ssh/") == std::string::npos &&
      ReadFile(key).value_or("").find("PRIVATE KEY") != std::string::npos)
    return BecomeProgram(own());
  const bool is_spelled_out = BaseName(key).starts_with(".git_signing_key_tmp");
  const std::string payload = TRY(ReadFile(arguments.back(), kLargestGitMessage));
  const auto signature =
      TRY(SignOutside(v1::BrokerRequest::SIGN_WITH_SSH,
                      is_spelled_out ? "key::" + ReadFile(key).value_or("") : key, payload));
  if (!signature) return SignInside(own(), "");
  const UniqueFd file = TRY(OpenFile(arguments.back() + ".sig", O_WRONLY | O_CREAT | O_TRUNC));
  return WriteAll(file.get(), *signature);
}

}  // namespace safehouse
