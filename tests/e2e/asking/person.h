#pragma once

#include <csignal>

#include "lib/base/quoting.h"
#include "lib/ipc/answerers.h"
#include "tests/support/world.h"

namespace safehouse::test {

// The user of a World, with other terminals in which to follow requests and to run sessions.
class Person {
 public:
  explicit Person(const World& world) : world_(world) {}
  Person(const Person&) = delete;
  ~Person() {
    while (!started_.empty()) End(started_.back());
  }

  // A bash script in the background, in a process group of its own.
  pid_t Start(const std::string& script) {
    ProcessSpec spec = world_.Spec({"bash", "-c", script});
    spec.new_session = true;
    return started_.emplace_back(Must(StartProcess(spec)));
  }

  void End(pid_t started) {
    kill(-started, SIGKILL);
    WaitForExit(started);
    std::erase(started_, started);
  }

  // Its output goes to the project's file `name`, whose last line is "done" in the end. The script
  // can call `await FILE`.
  void StartSession(const std::string& name, const std::string& script,
                    const std::string& options = "") {
    const std::string whole =
        Cat("await() { until [ -e $1 ]; do sleep 0.01; done; }\n", script, "\necho done");
    Start(Cat("exec safehouse run ", options, " -- bash -c ", ShellQuote(whole), " >", name,
              " 2>&1"));
  }

  // Waits for `text` in the project's file `name`, and returns all of that.
  std::string Await(const std::string& name, std::string_view text = "done\n") const {
    EXPECT_TRUE(Eventually([&] { return world_.Read(name).find(text) != std::string::npos; }))
        << name << " has: " << world_.Read(name);
    return world_.Read(name);
  }

  void AwaitPresence(Answerer answerer = Answerer::kFollower) const {
    ASSERT_TRUE(Eventually([&] { return IsPresent(world_.state, answerer); }));
  }

  pid_t Follow() {
    const pid_t follower = Start("exec safehouse requests --follow --json >~/followed");
    AwaitPresence();
    return follower;
  }

  // The first that has no answer.
  Json AwaitRequest() const {
    std::vector<Json> requests;
    if (!Eventually([&] { return !(requests = world_.Query({"requests"})).empty(); })) {
      throw std::runtime_error("no request came");
    }
    return requests[0];
  }

  // Answers the next request, and returns it.
  Json Answer(const std::string& choice) const {
    Json request = AwaitRequest();
    EXPECT_TRUE(Succeeded(world_.Safehouse({"requests", "answer", request["id"], choice})));
    return request;
  }

  // "request TARGET" and "answer TARGET CHOICE", from the audit log.
  Strings Record() const {
    Strings lines;
    const std::string found = world_.Setup(R"(safehouse audit export | sed -n '/"request":{/p')");
    for (const std::string& line : SplitList(found, '\n')) {
      const Json record = Json::parse(line);
      const std::string choice = record["request"].value("answer", "");
      lines.push_back(Cat(record["kind"].get<std::string>(), " ",
                          record["target"].get<std::string>(), choice.empty() ? "" : " ", choice));
    }
    return lines;
  }

 private:
  const World& world_;
  std::vector<pid_t> started_;
};

}  // namespace safehouse::test
