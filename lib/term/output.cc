#include "lib/term/output.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "lib/base/files.h"
#include "lib/base/quoting.h"

namespace safehouse {

void Print(std::string_view text) {
  // Output that a script relies on must not go missing with a status of 0.
  if (const Result<> written = WriteAll(STDOUT_FILENO, text); !written) {
    PrintError(written.error());
    _exit(kExitOwnFailure);
  }
}

void PrintLine(std::string_view text) { Print(Cat(text, "\n")); }

int Report(const Arguments& arguments, const JsonObject& json, std::string_view text) {
  const std::string_view ending = text.empty() || text.ends_with('\n') ? "" : "\n";
  Print(arguments.Has("json") ? json.Render() + "\n" : Cat(text, ending));
  return 0;
}

std::string PrintableWithTabs(std::string_view line) {
  return Join(Mapped(Split(line, '\t'), Printable), "\t");
}

std::string Counted(size_t count, std::string_view noun) {
  return Cat(count, " ", noun, count == 1 ? "" : "s");
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

Result<bool> Confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) {
    return Fail("this needs a confirmation, and there is no terminal to ask on", "pass --yes");
  }
  TRY(WriteAll(STDERR_FILENO, Cat(Printable(question), " [y/N] ")));
  std::string answer;
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n';) answer += byte;
  answer = ToLower(Trim(answer));
  return answer == "y" || answer == "yes";
}

// Reads raw keys: a terminal's own line editing cuts long tokens short, and this way Ctrl-C cannot
// leave the echo off.
Result<std::string> PromptHidden(std::string_view question) {
  termios original{};
  if (tcgetattr(STDIN_FILENO, &original) != 0) return FailWithErrno("cannot use the terminal");
  termios hidden = original;
  hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO | ICANON | ISIG);
  hidden.c_cc[VMIN] = 1;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
  (void)WriteAll(STDERR_FILENO, Cat(question, ": "));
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
  (void)WriteAll(STDERR_FILENO, "\n");
  if (key == original.c_cc[VINTR]) return Fail("cancelled; nothing was saved");
  return typed;
}

}  // namespace safehouse
