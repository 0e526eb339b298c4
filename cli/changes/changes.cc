#include <unistd.h>

#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "lib/term/command.h"

namespace safehouse {
namespace {

constexpr Option kChangesYesOption{"yes", "", "Do not ask first"};

// The work is safehouse-copy's, which keeps libgit2 out of this program.
Result<int> BecomeCopyHelper(std::string_view verb, const Arguments& arguments) {
  const std::string program = TRY(FindOwnProgram("safehouse-copy"));
  Strings words{program, std::string(verb)};
  for (const Arguments::Given& option : arguments.options) words.push_back(option.name);
  words.emplace_back("--");
  words.insert(words.end(), arguments.operands.begin(), arguments.operands.end());
  execv(program.c_str(), PointerArray(words).data());
  return FailWithErrno("cannot run", program, "install Safehouse again");
}

Command DescribeChangesList() {
  return {
      .name = "changes list",
      .operands = "[ID|last]",
      .summary = "List the copies that `run --copy` made",
      .details =
          "A copy is running, unapplied, applied or unchanged. It stays until you discard it.",
      .options = {kJsonOption},
      .examples = {{"safehouse changes", "Every copy, newest first"},
                   {"safehouse changes list last --json", "This project's latest, with its path"}},
      .max_operands = 1,
      .is_group_default = true,
      .run = [](const Arguments& arguments) { return BecomeCopyHelper("list", arguments); }};
}

Command DescribeChangesDiff() {
  return {.name = "changes diff",
          .operands = "[ID|last [PATH...]]",
          .summary = "Show what a session changed in its copy",
          .details =
              "Without an id: the latest copy of the project that you are in. Files that git "
              "ignores take one line, unless you name them. Off a terminal, the output is a "
              "patch that `git apply` takes.",
          .options = {{"stat", "", "List the files, with counts of lines"},
                      {"no-pager", "", "Do not use $PAGER"},
                      kJsonOption},
          .examples = {{"safehouse changes diff --stat", "An overview"},
                       {"safehouse changes diff last src/", "Only what is under src/"},
                       {"safehouse changes diff > work.patch", "Save it as a patch"}},
          .max_operands = SIZE_MAX,
          .run = [](const Arguments& arguments) { return BecomeCopyHelper("diff", arguments); }};
}

Command DescribeChangesApply() {
  return {.name = "changes apply",
          .operands = "[ID|last [PATH...]]",
          .summary = "Bring a copy's changes into the project",
          .details =
              "Files that you changed meanwhile are merged. On a conflict nothing is applied, "
              "and the exit status is 1. Commits come back only when no path is named.",
          .options = {kChangesYesOption,
                      {"skip-ignored", "", "Leave what git ignores in the copy"},
                      {"skip-conflicts", "", "Keep your side of each conflict, and apply the rest"},
                      kJsonOption},
          .examples = {{"safehouse changes apply", "Everything, after a confirmation"},
                       {"safehouse changes apply last src/api.ts --yes", "One file"}},
          .max_operands = SIZE_MAX,
          .run = [](const Arguments& arguments) { return BecomeCopyHelper("apply", arguments); }};
}

Command DescribeChangesUndo() {
  return {.name = "changes undo",
          .operands = "[ID|last]",
          .summary = "Take back the latest apply",
          .details =
              "The work stays in the copy, and can be applied again. If you have changed an "
              "applied file since, nothing is undone, and the exit status is 1.",
          .options = {{"skip-conflicts", "",
                       "Leave such files, giving up their versions from before the apply"},
                      {"yes", "", "Accepted for symmetry; undo never asks"},
                      kJsonOption},
          .examples = {{"safehouse changes undo", "Restore this project's files and branches"}},
          .max_operands = 1,
          .run = [](const Arguments& arguments) { return BecomeCopyHelper("undo", arguments); }};
}

Command DescribeChangesDiscard() {
  return {
      .name = "changes discard",
      .operands = "[ID|last]",
      .summary = "Delete a copy and free its space",
      .details = "Its unapplied work goes with it, and so does the means to undo what was applied.",
      .options = {kChangesYesOption, kJsonOption},
      .examples = {{"safehouse changes discard",
                    "This project's latest copy, after a confirmation"}},
      .max_operands = 1,
      .run = [](const Arguments& arguments) { return BecomeCopyHelper("discard", arguments); }};
}

const CommandRegistration kChangesList("changes list", DescribeChangesList);
const CommandRegistration kChangesDiff("changes diff", DescribeChangesDiff);
const CommandRegistration kChangesApply("changes apply", DescribeChangesApply);
const CommandRegistration kChangesUndo("changes undo", DescribeChangesUndo);
const CommandRegistration kChangesDiscard("changes discard", DescribeChangesDiscard);

}  // namespace
}  // namespace safehouse
