#pragma once

#include "tests/e2e/asking/person.h"

namespace safehouse::test {

// A window of 80 by 24 in a tmux server of the world's own.
class Terminal {
 public:
  explicit Terminal(const World& world) : world_(world) {}
  Terminal(const Terminal&) = delete;
  ~Terminal() {
    if (is_open_) (void)world_.Host(tmux_ + "kill-server");
  }

  void Open(const std::string& command) {
    world_.Setup(Cat(tmux_, "-f /dev/null new-session -d -x 80 -y 24 ", ShellQuote(command),
                     " >/dev/null 2>&1"));
    is_open_ = true;
  }

  void Press(const std::string& key) const { world_.Setup(Cat(tmux_, "send-keys ", key)); }

  // Waits for `text`, and returns the screen. With "-e" that has its colours.
  std::string Await(std::string_view text, std::string_view options = "") const {
    std::string screen;
    EXPECT_TRUE(Eventually([&] {
      screen = world_.Host(Cat(tmux_, "capture-pane -p ", options)).out;
      return screen.find(text) != std::string::npos;
    })) << "no `"
        << text << "` in:\n"
        << screen;
    return screen;
  }

  // The dashboard's keys light up when it starts to take them.
  void Answer(const std::string& key) const {
    Await(Cat("\x1b[36m", key), "-e");
    Press(key);
  }

 private:
  const World& world_;
  // A relative path, since a socket's path is short.
  const std::string tmux_ = "cd ~ && tmux -S tmux.sock ";
  bool is_open_ = false;
};

}  // namespace safehouse::test
