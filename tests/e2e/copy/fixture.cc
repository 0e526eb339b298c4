#include "tests/e2e/copy/fixture.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse::test {

CopyTest::CopyTest() {
  policy.set_home(world.home);
  policy.set_workdir(world.project);
  AddRule(v1::FileRule::ALLOW, kGrantWrite, world.project);
}

void CopyTest::AddRule(v1::FileRule::Effect effect, uint32_t access, std::string_view path) {
  const auto later = layer::kUser + static_cast<uint32_t>(policy.files_size());
  *policy.add_files() = MakeRule(effect, access, world.Path(path), later, MakeOrigin("--test"));
}

Result<UniqueFd> CopyTest::Launch(const std::string& resume) {
  auto [ours, theirs] = Must(MakeSocketPair());
  ProcessSpec spec =
      world.Spec({world.prefix + "/libexec/safehouse/safehouse-copy", "launch", "--"});
  spec.descriptors = {-1, -1, STDERR_FILENO, theirs.get()};
  const pid_t pid = Must(StartProcess(spec));
  theirs.Reset();
  v1::CopyRequest request;
  request.set_session(RandomHex(6));
  request.set_resume(resume);
  request.add_command("agent");
  request.set_policy(policy.SerializeAsString());
  request.set_shared_git(shared_git);
  Must(SendFrame(ours.get(), request.SerializeAsString()));
  Frame frame = Must(ReceiveFrame(ours.get()));
  EXPECT_EQ(WaitForExit(pid), 0);
  v1::CopyResponse response;
  EXPECT_TRUE(response.ParseFromString(frame.bytes));
  if (!response.error_cause().empty()) return Fail(response.error_cause(), response.error_fix());
  id = response.id();
  copied = response.info();
  return std::move(frame.descriptors.at(0));
}

std::string CopyTest::InCopy(const std::string& script) const {
  return world.Setup(Cat("cd ", ShellQuote(copied.project().copy()), "\n", script));
}

void CopyTest::Session(const std::string& script) {
  Must(Launch());
  InCopy(script);
}

ProcessOutput CopyTest::Changes(Strings arguments) const {
  arguments.insert(arguments.begin(), "changes");
  return world.Safehouse(std::move(arguments));
}

ProcessOutput CopyTest::Apply(Strings arguments) const {
  arguments.insert(arguments.begin(), {"apply", "--yes"});
  return Changes(std::move(arguments));
}

}  // namespace safehouse::test
