#include "lib/term/hidden_prompt.h"

#include <termios.h>

#include <tuple>

#include "lib/base/files.h"

namespace safehouse {

// Reads raw keys: a terminal's own line editing cuts long tokens short, and this way Ctrl-C cannot
// leave the echo off.
Result<std::string> PromptHidden(std::string_view question) {
  termios original{};
  if (tcgetattr(STDIN_FILENO, &original) != 0) return FailWithErrno("cannot use the terminal");
  termios hidden = original;
  hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO | ICANON | ISIG);
  hidden.c_cc[VMIN] = 1;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
  std::ignore = WriteAll(STDERR_FILENO, Cat(question, ": "));
  std::string typed;
  cc_t key = 0;
  while (read(STDIN_FILENO, &key, 1) == 1 && key != '\n' && key != original.c_cc[VINTR] &&
         key != original.c_cc[VEOF]) {
    if (key == original.c_cc[VKILL]) {
      typed.clear();
    } else if (key != original.c_cc[VERASE]) {
      typed += static_cast<char>(key);
    } else {
      // A whole character of UTF-8.
      while (!typed.empty() && (typed.back() & 0xC0) == 0x80) typed.pop_back();
      if (!typed.empty()) typed.pop_back();
    }
  }
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &original);
  std::ignore = WriteAll(STDERR_FILENO, "\n");
  if (key == original.c_cc[VINTR]) return Fail("cancelled; nothing was saved");
  return typed;
}

}  // namespace safehouse
