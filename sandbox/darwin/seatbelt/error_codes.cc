#include "sandbox/darwin/seatbelt/error_codes.h"

#include <cerrno>

#include "lib/policy/evaluator.h"
#include "lib/policy/sbpl/vocabulary.h"
#include "sandbox/darwin/seatbelt/path_filters.h"

namespace safehouse::seatbelt {
namespace {

// Linux and macOS give these two errors the same numbers.
Form WithErrno(int code) { return Call("with", {Symbol("errno"), Symbol(Cat(code))}); }

bool IsFileOperation(const std::string& operation) {
  const uint32_t access = AccessOf(operation);
  return access != v1::ACCESS_NONE && access != v1::ACCESS_CONNECT;
}

bool IsErrno(const Form& modifier) { return modifier.items[1].text == "errno"; }

}  // namespace

void RefuseFilesWithEacces(Statements& statements) {
  for (Statement& statement : statements) {
    if (!statement.allow && std::ranges::all_of(statement.operations, IsFileOperation) &&
        std::ranges::none_of(statement.modifiers, IsErrno)) {
      statement.modifiers.push_back(WithErrno(EACCES));
    }
  }
}

Statements AbsentFileStatements(const v1::Policy& policy) {
  const Evaluator evaluator(policy);
  Forms files;
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.view() == v1::FORMAT_DOTENV && rule.pattern().empty() && !rule.only_if_secret() &&
        evaluator.FindViewRule(rule.path()) != nullptr) {
      files.push_back(RuleFilter(rule));
    }
  }
  if (files.empty()) return {};
  Statement absent = Deny({"file-read*", "file-read-metadata"}, std::move(files));
  absent.modifiers.push_back(WithErrno(ENOENT));
  return {std::move(absent)};
}

}  // namespace safehouse::seatbelt
