#include "lib/compiler/appended/appended.h"

#include <functional>

#include "lib/base/variable_name.h"
#include "lib/compiler/appended/filter_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/sbpl/interpreter.h"
#include "lib/policy/sbpl/vocabulary.h"

namespace safehouse {
namespace seatbelt {
namespace {

constexpr size_t kMaxAppendedRules = 5000;

// The helpers that Agent Safehouse's profiles define.
constexpr std::string_view kHelpers = R"(
(define (home-literal rest) (literal (path-under HOME_DIR rest)))
(define (home-subpath rest) (subpath (path-under HOME_DIR rest)))
(define (home-prefix rest) (prefix (path-under HOME_DIR rest)))
(define (workdir-path rest) (path-under WORK_DIR rest))
(define (workdir-literal rest) (literal (workdir-path rest)))
(define (workdir-subpath rest) (subpath (workdir-path rest)))
(define (workdir-prefix rest) (prefix (workdir-path rest)))
)";

bool IsEveryAddress(const Form& filter) {
  return filter.head() == "remote" && filter.items[1].text == "ip" &&
         (filter.items.size() == 2 || filter.items[2].text == "*:*");
}

class AppendedReader {
 public:
  explicit AppendedReader(const v1::CompileRequest& request)
      : request_(request), darwin_(request.platform() == v1::PLATFORM_DARWIN) {}

  Result<AppendedProfiles> ReadAll() {
    Interpreter interpreter;
    interpreter.Define("HOME_DIR", request_.home());
    if (request_.workdir().empty()) {
      interpreter.Withhold("WORK_DIR", {"this needs a working directory, and there is none",
                                        "pass --workdir, or write the path in full"});
    } else {
      interpreter.Define("WORK_DIR", request_.workdir());
    }
    TRY(interpreter.Run(kHelpers, "builtin:seatbelt"));
    for (const v1::SourceFile& file : request_.appended_profiles()) {
      origin_.set_source(file.path());
      TRY(ReadEnvironmentDefaults(file.content()));
      for (Statement& statement : TRY(interpreter.Run(file.content(), file.path()))) {
        origin_.set_line(statement.line);
        TRY(Add(Resolved(std::move(statement))));
        ++layer_;
      }
    }
    if (unmet_address_deny_ && !result_.network_off) return Failure(*unmet_address_deny_);
    return std::move(result_);
  }

 private:
  Failure Refuse(std::string_view cause, std::string fix) const {
    return FailAt(origin_.source(), origin_.line(), cause, std::move(fix));
  }

  void Warn(std::string_view text, const std::string& fix) {
    const std::string located = Cat(DescribeOrigin(origin_, request_.home()), ": ", text);
    if (!result_.warnings.empty() && result_.warnings.back().text() == located) return;
    result_.warnings.emplace_back().set_text(located);
    result_.warnings.back().set_fix(fix);
  }

  Result<> ReadEnvironmentDefaults(std::string_view text) {
    constexpr std::string_view kMarker = "$$exec-env-default=";
    origin_.set_line(0);
    for (const std::string_view line : SplitLines(text)) {
      origin_.set_line(origin_.line() + 1);
      const size_t marker = line.find(kMarker);
      if (marker == std::string_view::npos || !Trim(line).starts_with(';')) continue;
      const std::string_view rest = line.substr(marker + kMarker.size());
      const size_t equals = rest.find('=');
      const size_t end = rest.rfind("$$");
      if (end == std::string_view::npos || equals > end ||
          !IsVariableName(rest.substr(0, equals))) {
        return Refuse("malformed default", "write ;; $$exec-env-default=NAME=VALUE$$");
      }
      result_.environment_defaults[std::string(rest.substr(0, equals))] =
          rest.substr(equals + 1, end - equals - 1);
    }
    return {};
  }

  Result<> Add(const Statement& statement) {
    TRY(CheckPrintable(statement));
    for (const std::string& operation : statement.operations) {
      Statement single = statement;
      single.operations = {operation};
      if (operation == "default") {
        if (statement.allow) {
          return Refuse("(allow default) would switch the sandbox off", "name the operations");
        }
      } else if (Includes("network*", operation)) {
        TRY(AddNetworkRule(single));
      } else if (!IsImpliedByAnother(operation, statement)) {
        TRY(AddRule(single, ModelledAccess(operation, statement)));
      }
      if (result_.files.size() + result_.passthrough.size() > kMaxAppendedRules) {
        return Refuse(Cat("more than ", kMaxAppendedRules, " appended rules"),
                      "name directories in place of their files");
      }
    }
    return {};
  }

  Result<> CheckPrintable(const Statement& statement) const {
    const Form form = ToForm(statement);
    if (const Form* path = FindRelativePath(form)) {
      return Refuse(Cat("the path \"", path->text, "\" is not absolute, so it would never match"),
                    R"(start it with /, or use (home-subpath "/...") or (workdir-subpath "/..."))");
    }
    const Result<std::string> text = PrintForm(form);
    if (!text) return Refuse(text.error().cause, text.error().fix);
    return {};
  }

  // Linux has no separate say over what is done with a file that can be neither read nor written.
  bool IsImpliedByAnother(const std::string& operation, const Statement& statement) const {
    const auto names = [&](std::string_view group) {
      return operation != group && Contains(statement.operations, group);
    };
    if (operation == "file-link" || Includes("file-write*", operation)) return names("file-write*");
    if (operation == "file-clone" || Includes("file-read*", operation)) return names("file-read*");
    const bool needs_reading =
        operation.starts_with("file-") || Includes("process-exec*", operation);
    return !darwin_ && needs_reading && names("file-read*");
  }

  // The access bits that say the same as `operation`, or for a deny on Linux a little more.
  uint32_t ModelledAccess(std::string_view operation, const Statement& statement) const {
    if (operation == "file-read*") return kGrantRead;
    if (operation == "file-read-data") return v1::ACCESS_READ;
    if (operation == "file-write*") return v1::ACCESS_WRITE;
    if (operation == "file-read-metadata" && statement.allow) return v1::ACCESS_STAT;
    if (operation == "file-write-data" && !statement.allow && !darwin_) return v1::ACCESS_WRITE;
    return v1::ACCESS_NONE;
  }

  // Takes the filters that the model can hold out of `statement`. True if none is left.
  bool MoveIntoModel(Statement& statement, uint32_t access) {
    if (statement.filters.empty()) statement.filters.push_back(CallWithText("subpath", "/"));
    std::erase_if(statement.filters, [&](const Form& filter) {
      const auto rules = FilterToRules(filter, /*may_widen=*/!statement.allow && !darwin_);
      if (!rules) return false;
      for (const v1::FileRule& rule : *rules) AddFileRule(rule, statement.allow, access);
      return true;
    });
    return statement.filters.empty();
  }

  // One Seatbelt rule for several operations becomes one file rule with several bits.
  void AddFileRule(v1::FileRule rule, bool allow, uint32_t access) {
    rule.set_effect(allow ? v1::FileRule::ALLOW : v1::FileRule::DENY);
    rule.set_layer(layer_);
    *rule.mutable_origin() = origin_;
    const auto [place, is_new] = positions_.emplace(rule.SerializeAsString(), result_.files.size());
    if (is_new) result_.files.push_back(std::move(rule));
    v1::FileRule& kept = result_.files[place->second];
    kept.set_access(kept.access() | access);
  }

  Result<> AddRule(Statement statement, uint32_t access) {
    if (access != v1::ACCESS_NONE && MoveIntoModel(statement, access)) return {};
    if (darwin_) return PassThrough(statement);
    const std::string& operation = statement.operations[0];
    if (ExistsOnlyOnDarwin(operation)) return {};
    if (!statement.allow) return Failure(CannotHonour(statement));
    if (AccessOf(operation) != v1::ACCESS_NONE && !Includes("process-exec*", operation)) {
      Warn("this allow has no effect on Linux",
           "allow file-read* or file-write* with literal, subpath or prefix");
    }
    return {};
  }

  Result<> AddNetworkRule(Statement statement) {
    const bool outbound = statement.operations[0] == "network-outbound";
    const bool whole = statement.filters.empty();
    Statement addresses = statement;
    if (whole)
      addresses.filters = {Call(outbound ? "remote" : "local", {Symbol("ip"), Text("*:*")})};
    std::erase_if(addresses.filters, std::not_fn(IsAddressFilter));
    std::erase_if(statement.filters, IsAddressFilter);
    if (!addresses.filters.empty()) TRY(AddAddressRule(addresses, outbound));
    if (whole && statement.allow) {
      Warn("this allow opens no Unix socket", "name each socket's path");
    } else if (whole && !outbound && !darwin_) {
      // Nothing outside can reach a session whose network is off, which AddAddressRule requires.
    } else if (whole || !statement.filters.empty()) {
      const bool is_modelled = outbound || (statement.allow && !darwin_);
      TRY(AddRule(statement, !is_modelled      ? 0
                             : statement.allow ? kGrantConnect
                                               : uint32_t{v1::ACCESS_CONNECT}));
    }
    return {};
  }

  Result<> AddAddressRule(const Statement& statement, bool outbound) {
    const bool closes_all =
        !statement.allow && outbound && std::ranges::any_of(statement.filters, IsEveryAddress);
    if (closes_all) result_.network_off = origin_;
    if (darwin_) {
      if (statement.allow) result_.network_off.reset();
      return PassThrough(statement);
    }
    if (statement.allow && result_.network_off) {
      Warn("on Linux the network stays off despite this allow",
           "use --allow-host in place of both");
    }
    if (!statement.allow && !unmet_address_deny_) unmet_address_deny_ = CannotHonour(statement);
    return {};
  }

  Error CannotHonour(const Statement& statement) const {
    return Refuse(Cat("Linux cannot enforce ", PrintForm(ToForm(statement)).value_or("this deny")),
                  "deny file-read* or file-write* with literal, subpath or prefix; for hosts and "
                  "programs use [network] and [commands] in a policy file")
        .value();
  }

  Result<> PassThrough(const Statement& statement) {
    result_.passthrough.push_back(TRY(PrintForm(ToForm(statement))));
    return {};
  }

  const v1::CompileRequest& request_;
  const bool darwin_;
  AppendedProfiles result_;
  v1::Origin origin_;
  uint32_t layer_ = layer::kAppendedProfiles;
  std::map<std::string, size_t> positions_;  // in result_.files, by the rule without its access
  std::optional<Error> unmet_address_deny_;  // met after all if the network ends up off
};

}  // namespace
}  // namespace seatbelt

Result<AppendedProfiles> ReadAppendedProfiles(const v1::CompileRequest& request) {
  if (request.appended_profiles().empty()) return AppendedProfiles{};
  return seatbelt::AppendedReader(request).ReadAll();
}

}  // namespace safehouse
