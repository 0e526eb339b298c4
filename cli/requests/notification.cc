#include "cli/requests/notification.h"

#include "lib/base/quoting.h"
#include "lib/policy/requests.h"

namespace safehouse {
namespace {

// The text comes as arguments, so none of it is ever script. The dialog is not brought to the front
// and has no default button, so no key meant for the agent can answer it.
constexpr std::string_view kDialogScript = R"(on run {message, labels, names}
  set text item delimiters to "|"
  set pressed to button returned of (display dialog message with title "Safehouse" buttons (text items of labels) with icon caution)
  repeat with i from 1 to count of text items of labels
    if text item i of labels is pressed then return text item i of names
  end repeat
end run)";

// A server reads the body as markup, and notify-send undoes backslashes before that.
std::string AsMarkup(std::string_view text) {
  std::string markup;
  for (const char letter : text) {
    markup += letter == '&'    ? "&amp;"
              : letter == '<'  ? "&lt;"
              : letter == '>'  ? "&gt;"
              : letter == '\\' ? "\\\\"
                               : Cat(letter);
  }
  return markup;
}

}  // namespace

Strings NotificationCommand(NotificationKind kind, const v1::AccessRequest& request,
                            std::string_view home) {
  // It starts with a word of ours, so that no program can take it for an option.
  std::string text = "Asking: ";
  // A desktop cuts a long text, which must not cost the host.
  if (request.kind() == v1::AccessRequest::URL)
    text += Cat("a page at ", Printable(AuthorityOf(request.target())), "\n");
  text += DescribeRequest(request, home);
  for (const auto& [label, value] : DetailsOf(request, home)) text += Cat("\n", label, ": ", value);
  // A dialog has room for three, and so have GNOME's notifications.
  std::vector choices{v1::CHOICE_SESSION, v1::CHOICE_PROJECT, v1::CHOICE_NO, v1::CHOICE_ONCE,
                      v1::CHOICE_USER};
  std::erase_if(choices, [&](v1::Choice choice) { return !CheckChoice(request, choice); });
  if (kind == NotificationKind::kAppleScript) {
    choices.resize(std::min<size_t>(choices.size(), 3));
    return {"/usr/bin/osascript",
            "-e",
            std::string(kDialogScript),
            text,
            Join(Mapped(choices, ChoiceLabel), "|"),
            Join(Mapped(choices, ChoiceName), "|")};
  }
  Strings command{"notify-send", "--app-name=Safehouse", "--icon=security-medium",
                  "--expire-time=0"};
  for (const v1::Choice choice : choices) {
    command.push_back(Cat("--action=", ChoiceName(choice), "=", ChoiceLabel(choice)));
  }
  command.insert(command.end(), {"Safehouse", AsMarkup(text)});
  return command;
}

Strings NoticeCommand(NotificationKind kind, std::string_view cause) {
  const std::string text = Cat("That failed: ", cause);
  if (kind == NotificationKind::kFreedesktop) return {"notify-send", "Safehouse", AsMarkup(text)};
  return {"/usr/bin/osascript", "-e",
          "on run {message}\ndisplay notification message with title \"Safehouse\"\nend run", text};
}

}  // namespace safehouse
