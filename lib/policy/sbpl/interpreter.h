#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/policy/sbpl/statement.h"

namespace safehouse::seatbelt {

// Runs the part of Scheme that profiles use (define, let, begin, string-append, regex-quote) and
// yields plain rules. Definitions last from one text to the next.
class Interpreter {
 public:
  void Define(const std::string& name, std::string_view value);
  // Any use of `name` then fails with `error`.
  void Withhold(const std::string& name, Error error);

  Result<Statements> Run(std::string_view text, std::string_view source);

 private:
  using Scope = std::map<std::string, Form, std::less<>>;

  Result<Form> Evaluate(const Form& form, const Scope& scope, int depth);
  Result<Form> LookUp(const Form& symbol, const Scope& scope);
  Result<Form> EvaluateBody(const Form& form, size_t first, const Scope& scope, int depth);
  Result<Form> EvaluateDefine(const Form& form, const Scope& scope, int depth);
  Result<Form> EvaluateLet(const Form& form, const Scope& scope, int depth);
  Result<Form> Invoke(Form definition, Forms arguments, int depth);
  Result<Form> Apply(std::string_view name, Forms arguments);
  Result<Form> AddStatement(bool allow, Forms arguments);
  Result<> CheckFilter(const Form& filter) const;
  Result<> Spend(const Form& value);
  Failure Refuse(std::string_view cause, std::string fix) const;

  Scope values_;
  Scope functions_;  // each as its whole (define (name parameter...) body...)
  std::map<std::string, Error, std::less<>> withheld_;
  Statements statements_;
  std::string source_;
  uint32_t line_ = 0;
  size_t spent_ = 0;
};

std::string QuoteForRegex(std::string_view text);

}  // namespace safehouse::seatbelt
