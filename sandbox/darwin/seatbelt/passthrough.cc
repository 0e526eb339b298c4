#include "sandbox/darwin/seatbelt/passthrough.h"

#include "lib/policy/rules.h"
#include "lib/policy/sbpl/interpreter.h"
#include "lib/policy/sbpl/vocabulary.h"
#include "sandbox/darwin/seatbelt/path_filters.h"
#include "sandbox/darwin/seatbelt/services.h"

namespace safehouse::seatbelt {
namespace {

uint32_t DeniesThatBind(std::string_view operation) {
  if (operation == "file-read*") return kGrantRead;
  const uint32_t access = AccessOf(operation);
  return access == v1::ACCESS_WRITE ? access | v1::ACCESS_READ : access;
}

Result<Statement> Narrowed(Statement allow, const std::string& operation, FileRules& files) {
  allow.operations = {operation};
  const uint32_t access = DeniesThatBind(operation);
  Forms denies = TRY(files.DenyFilters(access));
  const bool only_addresses =
      !allow.filters.empty() &&
      std::all_of(allow.filters.begin(), allow.filters.end(), IsAddressFilter);
  if (denies.empty() || only_addresses) return allow;
  Form outside = NoneOf(std::move(denies));
  if (access == v1::ACCESS_CONNECT) outside = SocketFilter(outside, SocketSideOf(operation));
  Forms parts;
  if (!allow.filters.empty()) parts.push_back(AnyOf(std::move(allow.filters)));
  parts.push_back(std::move(outside));
  allow.filters = {AllOf(std::move(parts))};
  return allow;
}

}  // namespace

Result<Statements> PassthroughStatements(const v1::Policy& policy, FileRules& files) {
  Statements statements;
  for (const std::string& text : policy.seatbelt_passthrough()) {
    for (Statement& written : TRY(Interpreter().Run(text, "appended profile"))) {
      const Statement statement = Resolved(std::move(written));
      if (Contains(statement.operations, "default")) {
        return Fail("an appended profile cannot change the default", "name the operations");
      }
      if (!statement.allow) {
        statements.push_back(statement);
        continue;
      }
      for (const std::string& operation : statement.operations) {
        if (Includes("process-exec*", operation) && policy.has_commands()) continue;
        if (Includes("network*", operation) && !HasOpenNetwork(policy)) continue;
        statements.push_back(TRY(Narrowed(statement, operation, files)));
      }
    }
  }
  return statements;
}

}  // namespace safehouse::seatbelt
