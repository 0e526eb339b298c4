#include "tests/e2e/network/online_world.h"

#include <csignal>

namespace safehouse::test {

void OnlineWorld::SetUp() {
  if (!IsolateMachine()) GTEST_SKIP() << "needs root on Linux, for a network of its own";
  Attach(Internet::Reset());
}

void OnlineWorld::Attach(Internet& servers) {
  internet = &servers;
  world.Write("ca.pem", internet->certificate());
  // Asking the real ones for their registries would add a second to every test.
  for (const char* tool : {"npm", "pip3", "apt-get"}) {
    world.Write(Cat(world.prefix, "/bin/", tool), "#!/bin/sh\n", 0755);
  }
}

void OnlineWorld::TearDown() {
  for (const pid_t session : sessions_) {
    kill(-session, SIGKILL);
    WaitForExit(session);
  }
}

std::string OnlineWorld::StartSession(const std::string& script, Strings options) {
  const std::string id_file = Cat("session-", sessions_.size());
  options.insert(options.begin(), {world.prefix + "/bin/safehouse", "run"});
  options.insert(options.end(), {"--", "bash", "-c",
                                 Cat("await() { until [ -e $1 ]; do sleep 0.02; done; }\n",
                                     "echo $SAFEHOUSE_SESSION >", id_file, "\n", script)});
  sessions_.push_back(Must(StartProcess(world.Spec(options))));
  AwaitFile(id_file);
  return std::string(Trim(world.Read(id_file)));
}

void OnlineWorld::AwaitFile(std::string_view path) const {
  if (Eventually([&] { return world.Read(path).ends_with('\n'); })) return;
  throw std::runtime_error(Cat(path, " was never written"));
}

Json OnlineWorld::AwaitDenial(std::string_view text) const {
  Json found;
  const bool seen = Eventually([&] {
    for (const Json& denial : world.Query({"denials"})) {
      const std::string line = Cat(denial.value("action", ""), " ", denial.value("target", ""));
      if (line.find(text) != std::string::npos) found = denial;
    }
    return !found.is_null();
  });
  if (!seen) throw std::runtime_error(Cat("no ", text, " in ", world.Safehouse({"denials"}).out));
  return found;
}

std::vector<pid_t> OnlineWorld::GatewayProcesses() const {
  const std::string program = world.prefix + "/libexec/safehouse/safehouse-gateway";
  std::vector<pid_t> pids;
  for (const DirectoryEntry& entry : Must(ListDirectory("/proc"))) {
    if (ReadLink(Cat("/proc/", entry.name, "/exe")) == program)
      pids.push_back(std::stoi(entry.name));
  }
  return pids;
}

bool OnlineWorld::Has(const char* program) const {
  return FindProgram(program, world.environment.at("PATH") + ":/usr/sbin").has_value();
}

void OnlineWorld::ServeRepository(const std::function<bool(const gateway::HttpHead&)>& admit) {
  world.Setup(Cat("cd ", world.root, R"(; git init -q source; cd source; echo cloned >file
      git add file; git commit -qm First; git clone -q --bare . ../repo.git
      git -C ../repo.git update-server-info)"));
  internet->SetFallback([admit, root = world.root](const gateway::HttpHead& request, const auto&) {
    if (!admit(request)) return HttpAnswer("401 Who", "", "WWW-Authenticate: Basic realm=git\r\n");
    const auto file = ReadFile(root + request.target.substr(0, request.target.find('?')));
    return file ? HttpAnswer("200 OK", *file) : HttpAnswer("404 Not Found", "");
  });
}

}  // namespace safehouse::test
