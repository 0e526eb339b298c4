#include "lib/policy/sbpl/interpreter.h"

#include <functional>

#include "lib/policy/sbpl/vocabulary.h"

namespace safehouse::seatbelt {
namespace {

constexpr int kMaxEvaluationDepth = 64;
// Counted in bytes of the values made, so that definitions which double each other stop early.
constexpr size_t kMaxSpent = size_t{32} << 20;

size_t WeightOf(const Form& form) {
  size_t weight = sizeof(Form) + form.text.size();
  for (const Form& item : form.items) weight += WeightOf(item);
  return weight;
}

bool IsNameList(const Form& form) {
  return form.is_list() && !form.items.empty() &&
         std::all_of(form.items.begin(), form.items.end(), std::mem_fn(&Form::is_symbol));
}

bool TakesOnlyText(std::string_view filter) {
  return filter == "literal" || filter.starts_with("path") || filter == "subpath" ||
         filter.ends_with("prefix") || filter.ends_with("regex") || filter.ends_with("-name");
}

}  // namespace

std::string QuoteForRegex(std::string_view text) {
  std::string quoted;
  for (const char byte : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(byte) != std::string_view::npos) quoted += '\\';
    quoted += byte;
  }
  return quoted;
}

void Interpreter::Define(const std::string& name, std::string_view value) {
  values_[name] = Text(value);
}

void Interpreter::Withhold(const std::string& name, Error error) {
  withheld_[name] = std::move(error);
}

Result<Statements> Interpreter::Run(std::string_view text, std::string_view source) {
  source_ = source;
  for (const Form& form : TRY(ReadForms(text, source))) {
    line_ = form.line;
    const Form value = TRY(Evaluate(form, {}, 0));
    // Most often a filter that a misplaced parenthesis left outside its deny.
    if (!value.is_list() || !value.items.empty()) {
      return Refuse("this is not part of any rule", "check the parentheses of the rule before it");
    }
  }
  return std::exchange(statements_, {});
}

Failure Interpreter::Refuse(std::string_view cause, std::string fix) const {
  return FailAt(source_, line_, cause, std::move(fix));
}

Result<> Interpreter::Spend(const Form& value) {
  spent_ += WeightOf(value);
  if (spent_ <= kMaxSpent) return {};
  return Refuse("the profile expands too far", "use fewer rules and definitions");
}

Result<Form> Interpreter::LookUp(const Form& symbol, const Scope& scope) {
  for (const Scope* names : {&scope, &std::as_const(values_)}) {
    if (const auto found = names->find(symbol.text); found != names->end()) {
      TRY(Spend(found->second));
      return found->second;
    }
  }
  if (const auto found = withheld_.find(symbol.text); found != withheld_.end()) {
    return Refuse(found->second.cause, found->second.fix);
  }
  return symbol;  // an operation, a number, or one of Seatbelt's constants
}

Result<Form> Interpreter::Evaluate(const Form& form, const Scope& scope, int depth) {
  if (depth > kMaxEvaluationDepth) {
    return Refuse("definitions nest too deeply", "remove the recursion");
  }
  if (!form.is_list()) TRY(Spend(form));
  if (form.is_string()) return form;
  if (form.is_symbol()) return LookUp(form, scope);
  const std::string_view name = form.head();
  if (name == "define") return EvaluateDefine(form, scope, depth);
  if (name == "let" || name == "let*") return EvaluateLet(form, scope, depth);
  if (name == "begin") return EvaluateBody(form, 1, scope, depth);
  Forms arguments;
  for (size_t i = 1; i < form.items.size(); ++i) {
    arguments.push_back(TRY(Evaluate(form.items[i], scope, depth + 1)));
  }
  const auto function = functions_.find(name);
  if (function == functions_.end()) return Apply(name, std::move(arguments));
  return Invoke(function->second, std::move(arguments), depth);
}

Result<Form> Interpreter::EvaluateBody(const Form& form, size_t first, const Scope& scope,
                                       int depth) {
  Form value;
  for (size_t i = first; i < form.items.size(); ++i) {
    if (!value.items.empty()) {
      return Refuse("this is not part of any rule", "check the parentheses of the rule before it");
    }
    if (depth == 0) line_ = form.items[i].line;
    value = TRY(Evaluate(form.items[i], scope, depth + 1));
  }
  return value;
}

Result<Form> Interpreter::EvaluateDefine(const Form& form, const Scope& scope, int depth) {
  if (form.items.size() >= 3 && IsNameList(form.items[1])) {
    functions_[form.items[1].items[0].text] = form;
  } else if (form.items.size() == 3 && form.items[1].is_symbol()) {
    values_[form.items[1].text] = TRY(Evaluate(form.items[2], scope, depth + 1));
  } else {
    return Refuse("malformed define", "write (define NAME VALUE) or (define (NAME ARG...) BODY)");
  }
  return Form{};
}

Result<Form> Interpreter::EvaluateLet(const Form& form, const Scope& scope, int depth) {
  const auto is_binding = [](const Form& pair) {
    return pair.items.size() == 2 && pair.items[0].is_symbol();
  };
  if (form.items.size() < 3 || !form.items[1].is_list() ||
      !std::all_of(form.items[1].items.begin(), form.items[1].items.end(), is_binding)) {
    return Refuse("malformed let", "write (let ((NAME VALUE)...) BODY)");
  }
  for (const auto& [name, value] : scope) TRY(Spend(value));
  Scope inner = scope;
  for (const Form& pair : form.items[1].items) {
    const Scope& visible = form.head() == "let*" ? inner : scope;
    inner[pair.items[0].text] = TRY(Evaluate(pair.items[1], visible, depth + 1));
  }
  return EvaluateBody(form, 2, inner, depth);
}

// Takes a copy of the definition, which its own body could replace.
Result<Form> Interpreter::Invoke(Form definition, Forms arguments, int depth) {
  TRY(Spend(definition));
  Forms& names = definition.items[1].items;
  if (arguments.size() + 1 != names.size()) {
    return Refuse(Cat("`", names[0].text, "` takes ", names.size() - 1, " argument(s)"),
                  "check the parentheses");
  }
  Scope scope;
  for (size_t i = 0; i < arguments.size(); ++i) {
    scope[std::move(names[i + 1].text)] = std::move(arguments[i]);
  }
  return EvaluateBody(definition, 2, scope, depth + 1);
}

Result<Form> Interpreter::Apply(std::string_view name, Forms arguments) {
  if (name == "allow" || name == "deny") return AddStatement(name == "allow", std::move(arguments));
  if (name == "version" || name == "debug") return Form{};
  const bool makes_text = name == "string-append" || name == "regex-quote" || name == "path-under";
  if (!makes_text && name != "with" && !IsFilter(name)) {
    return Refuse(
        Cat("`", name, "` is not supported in a profile"),
        "use allow, deny, define, let, string-append, regex-quote and Seatbelt's filters");
  }
  if (arguments.empty()) return Refuse(Cat("`", name, "` has no argument"), "give it one");
  if (!makes_text && !TakesOnlyText(name)) return Call(name, std::move(arguments));
  std::string joined;
  for (const Form& argument : arguments) {
    if (!argument.is_string()) {
      return Refuse(argument.is_symbol() ? Cat("`", argument.text, "` is not defined")
                                         : Cat("`", name, "` takes strings"),
                    "put text in double quotes, or define the name first");
    }
    joined += argument.text;
  }
  if (!makes_text) return Call(name, std::move(arguments));
  // Without its slash the text would name a neighbour, and a deny would silently miss.
  const std::string& rest = arguments.back().text;
  if (name == "path-under" && !rest.empty() && !rest.starts_with('/')) {
    return Refuse(Cat('"', rest, "\" does not start with a slash"),
                  "add one; for a path beside the folder, use string-append");
  }
  return Text(name == "regex-quote" ? QuoteForRegex(joined) : joined);
}

Result<> Interpreter::CheckFilter(const Form& filter) const {
  if (!IsFilter(filter.head())) {
    return Refuse(filter.is_symbol() ? Cat("unknown operation or name `", filter.text, "`")
                                     : "a filter was expected",
                  R"(write rules like (deny file-read* (subpath "/path")))");
  }
  if (!filter.head().starts_with("require-")) return {};
  if (filter.head() == "require-not" && filter.items.size() != 2) {
    return Refuse("`require-not` takes one filter", "group several with require-any");
  }
  for (size_t i = 1; i < filter.items.size(); ++i) TRY(CheckFilter(filter.items[i]));
  return {};
}

Result<Form> Interpreter::AddStatement(bool allow, Forms arguments) {
  Statement statement{.allow = allow, .line = line_};
  for (Form& argument : arguments) {
    if (argument.is_symbol() && IsOperation(argument.text)) {
      statement.operations.push_back(std::move(argument.text));
    } else if (argument.head() != "with") {
      TRY(CheckFilter(argument));
      statement.filters.push_back(std::move(argument));
    } else if (IsReportingModifier(argument.items[1].text)) {
      statement.modifiers.push_back(std::move(argument));
    } else {
      return Refuse(Cat("(with ", argument.items[1].text, ") could lift the confinement"),
                    "remove it");
    }
  }
  if (statement.operations.empty()) {
    return Refuse("this rule names no operation", "add one, such as file-read*");
  }
  statements_.push_back(std::move(statement));
  return Form{};
}

}  // namespace safehouse::seatbelt
