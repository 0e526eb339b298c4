#include "tests/e2e/agents/workbench.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"

namespace safehouse::test {

Workbench::~Workbench() {
  for (const std::string& mount : mounts_) {
    const Result<ProcessOutput> output = CaptureProcess({{"umount", "--lazy", mount}});
    EXPECT_TRUE(output && output->status == 0) << mount;
  }
}

void Workbench::Borrow(const std::string& directory, std::string_view place) {
  const std::string target = world.Path(place);
  if (!IsolateMachine()) {
    world.Setup(Cat("mkdir -p ", ShellQuote(ParentOf(target)), "; ",
                    ShellJoin({"ln", "-s", directory, target})));
    return;
  }
  world.Setup(Cat("mkdir -p ", ShellQuote(target)));
  const ProcessOutput output =
      Must(CaptureProcess({{"mount", "-o", "bind,ro", directory, target}}));
  if (output.status != 0) throw std::runtime_error(output.err);
  mounts_.push_back(target);
}

void Workbench::AddToPath(std::string_view place) {
  world.environment["PATH"].insert(0, world.Path(place) + ":");
}

Strings Workbench::Denials() const {
  Strings lines;
  for (const Json& denial : world.Query({"denials"})) {
    lines.push_back(Cat(denial["operation"].get<std::string>(), " ",
                        AbbreviateHome(denial["target"].get<std::string>(), world.home)));
  }
  return lines;
}

std::string AskMachine(const Strings& command) {
  const auto output = CaptureProcess({command});
  return output && output->status == 0 ? std::string(Trim(output->out)) : "";
}

}  // namespace safehouse::test
