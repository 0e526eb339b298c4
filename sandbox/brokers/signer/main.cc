// safehouse-signer: signs one commit or tag, with the key that the user's own settings name.
#include "lib/base/paths.h"
#include "lib/base/unix_socket.h"
#include "sandbox/brokers/job/job.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse::broker {
namespace {

std::string SettingOr(const v1::BrokerJob& job, const char* key, const std::string& otherwise) {
  const std::string value = TextAt(job.settings(), key);
  return value.empty() ? otherwise : ExpandHome(value, GetVariable("HOME"));
}

std::string GpgProgram(const v1::BrokerJob& job) {
  return SettingOr(job, "gpg.openpgp.program", SettingOr(job, "gpg.program", "gpg"));
}

Result<> CheckIsExpected(const v1::BrokerJob& job, const std::string& key) {
  const std::string& expected = job.request().expected_key();
  const std::string home = GetVariable("HOME");
  const std::string email = TextAt(job.settings(), "user.email");
  // Git resolves the links in HOME, and without a setting it names the committer.
  const bool is_other_spelling =
      job.request().service() == v1::BrokerRequest::SIGN_WITH_GPG
          ? expected == email || expected.ends_with(Cat("<", email, ">"))
          : Trim(expected) == "key::" + key ||
                (key.starts_with(home) &&
                 expected == RealPath(home).value_or(home) + key.substr(home.size()));
  if (Trim(expected) == key || is_other_spelling) return {};
  return Fail("git wants another key than your own settings name, and a project's do not count",
              "set user.signingKey with `git config --global`, or in an includeIf for its gitdir");
}

// With the arguments that git gives, since programs that stand in for ssh-keygen expect them.
Result<std::string> SignWithSsh(const v1::BrokerJob& job, const std::string& payload) {
  std::string key = SettingOr(job, "user.signingkey", "");
  if (const std::string command = TextAt(job.settings(), "gpg.ssh.defaultkeycommand");
      key.empty() && !command.empty()) {
    key = TRY(RunUsersTool({"/bin/sh", "-c", command}));
    key.resize(std::min(key.find('\n'), key.size()));
  }
  if (key.empty() || TextAt(job.settings(), "gpg.format") != "ssh") {
    return Fail(
        "your own git settings name no SSH key to sign with, and a project's do not count",
        "set gpg.format and user.signingKey with `git config --global`, or in an includeIf");
  }
  TRY(CheckIsExpected(job, key));
  TRY(MakeDirectories(job.scratch_directory()));
  const auto write = [&](std::string_view name, std::string_view bytes) -> Result<std::string> {
    std::string path = JoinPath(job.scratch_directory(), name);
    const UniqueFd file = TRY(OpenFile(path, O_WRONLY | O_CREAT));
    TRY(WriteAll(file.get(), bytes));
    return path;
  };
  if (key.starts_with("key::") || key.starts_with("ssh-"))
    key = TRY(write("key", key.substr(key.starts_with("key::") ? 5 : 0)));
  const std::string file = TRY(write("payload", payload));
  TRY(RunUsersTool({SettingOr(job, "gpg.ssh.program", "ssh-keygen"), "-Y", "sign", "-n", "git",
                    "-f", key, file}));
  return ReadFile(file + ".sig");
}

Result<std::string> SignWithGpg(const v1::BrokerJob& job, const std::string& payload) {
  const std::string by_address = Cat("<", TextAt(job.settings(), "user.email"), ">");
  const bool names_key = SettingOr(job, "gpg.format", "openpgp") == "openpgp";
  const std::string key = names_key ? SettingOr(job, "user.signingkey", by_address) : by_address;
  TRY(CheckIsExpected(job, key));
  return RunUsersTool({GpgProgram(job), "--status-fd=2", "-bsau", key}, payload);
}

Result<> Serve(const v1::BrokerJob& job) {
  if (job.request().service() == v1::BrokerRequest::PUBLIC_KEYS) {
    for (const char* option : {"--export", "--export-ownertrust"}) {
      const std::string exported = TRY(RunUsersTool({GpgProgram(job), "--batch", option}));
      TRY(SendFrame(kSessionSocket, exported));
    }
    return {};
  }
  const std::string payload = TRY(ReceiveBytes(kSessionSocket, kLargestGitMessage));
  const auto signable = TRY(ParseConfined<v1::Signable>([&] { return ParseSignable(payload); }));
  const std::string name = TextAt(job.settings(), "user.name");
  const std::string email = TextAt(job.settings(), "user.email");
  // Git trims some signs off the ends of a name, such as the dot in "Jr.".
  const auto core = [](const std::string& text) {
    return text.substr(0, text.find_last_not_of(".,:; ") + 1);
  };
  if (signable.email() != email || (!name.empty() && core(signable.name()) != core(name))) {
    v1::BrokerReport::Refusal refusal;
    refusal.set_deed(Cat("sign as ", signable.name().substr(0, 100), " <",
                         signable.email().substr(0, 100), ">"));
    refusal.set_rule(Cat("only what is in your own name is signed: ", name, " <", email, ">"));
    TRY(Overrule(refusal));
  }
  const bool uses_ssh = job.request().service() == v1::BrokerRequest::SIGN_WITH_SSH;
  const std::string signature =
      TRY(uses_ssh ? SignWithSsh(job, payload) : SignWithGpg(job, payload));
  v1::Event event;
  *event.mutable_signature() = signable.signature();
  event.mutable_signature()->set_format(uses_ssh ? "ssh" : "openpgp");
  TRY(PutOnRecord(event));
  return SendFrame(kSessionSocket, signature);
}

}  // namespace
}  // namespace safehouse::broker

int main() { return safehouse::broker::ServeJob(safehouse::broker::Serve); }
