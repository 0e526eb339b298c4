#include "lib/term/output.h"

#include <sys/ioctl.h>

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

}  // namespace safehouse
