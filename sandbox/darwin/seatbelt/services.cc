#include "sandbox/darwin/seatbelt/services.h"

#include "lib/policy/features.h"
#include "lib/policy/sbpl/interpreter.h"
#include "lib/policy/sbpl/vocabulary.h"
#include "sandbox/darwin/seatbelt/path_filters.h"

namespace safehouse::seatbelt {
namespace {

// By number, since some releases leave the names unbound.
constexpr std::string_view kInjectTerminalInput = "2147578994";  // TIOCSTI
constexpr std::string_view kMakeCompressed = "80";               // F_MAKECOMPRESSED
constexpr std::string_view kTransferExtents = "110";             // F_TRANSFEREXTENTS

Form MachName(std::string_view name) { return CallWithText("global-name", name); }

Form Address(std::string_view side, std::string_view address) {
  return Call(side, {Symbol("ip"), Text(address)});
}

Result<Form> NameFilter(const std::string& filter, const std::string& value) {
  const size_t star = value.find('*');
  if (star == std::string::npos) return CallWithText(filter, value);
  if (!HasPatternVariants(filter)) {
    return Fail(Cat("the filter `", filter, "` takes no `*`"), "list each value");
  }
  if (star != 0 && star + 1 == value.size()) {
    return CallWithText(Cat(filter, "-prefix"), value.substr(0, star));
  }
  Strings pieces;
  for (const std::string_view piece : Split(value, '*')) pieces.push_back(QuoteForRegex(piece));
  return CallWithText(Cat(filter, "-regex"), Cat("^", Join(pieces, ".*"), "$"));
}

Result<Form> ServiceFilter(const std::string& filter, const std::string& value) {
  if (!IsFilter(filter) || filter.starts_with("require-") || filter == "remote" ||
      filter == "local") {
    return Fail(Cat("unknown filter `", filter, "`"), "use one such as global-name or sysctl-name");
  }
  const Strings words = SplitList(value, ' ');
  if (filter.ends_with("-command") && words.size() == 3 && words[0] == "_IO") {
    return Call(filter, {Call("_IO", {Text(words[1]), Symbol(words[2])})});
  }
  const bool takes_constant = filter == "target" || filter == "vnode-type" ||
                              filter.starts_with("socket-") || filter.ends_with("-command") ||
                              filter.ends_with("-number");
  if (takes_constant) return Call(filter, {Symbol(value)});
  if (filter.ends_with("regex")) return CallWithText(filter, value);
  return NameFilter(filter, value);
}

Result<Statement> ServiceStatement(const v1::DarwinRule& rule) {
  if (!IsOperation(rule.operation()) || rule.operation() == "default") {
    return Fail(Cat("unknown operation `", rule.operation(), "`"), "check its spelling");
  }
  if (rule.filter().empty() != rule.values().empty()) {
    return Fail("`filter` and `values` go together", "give both, or neither");
  }
  Statement statement = Resolved({.allow = !rule.deny(), .operations = {rule.operation()}});
  if (statement.allow) {
    std::erase_if(statement.operations,
                  [](const std::string& name) { return Includes("process-exec*", name); });
    if (std::any_of(statement.operations.begin(), statement.operations.end(), AccessOf)) {
      return Fail(Cat("`", rule.operation(), "` cannot be allowed under [darwin]"),
                  "grant it under [files] or [network], where denies hold and `why` sees it");
    }
  }
  for (const std::string& value : rule.values()) {
    statement.filters.push_back(TRY(ServiceFilter(rule.filter(), value)));
  }
  TRY(PrintForm(ToForm(statement)));
  return statement;
}

}  // namespace

bool HasOpenNetwork(const v1::Policy& policy) {
  return policy.network().mode() <= v1::NETWORK_MODE_OPEN;
}

Statements ProcessStatements() {
  const Form own_terminals = AllOf({CallWithText("regex", "^/dev/ttys[0-9]+$"),
                                    CallWithText("extension", "com.apple.sandbox.pty")});
  return {
      Deny({"process-info*", "process-info-pidinfo", "nvram*"}),
      Allow({"process-fork", "sysctl-read", "system-socket", "pseudo-tty"}),
      Allow({"signal", "process-info*", "process-info-pidinfo", "mach-priv-task-port"},
            {Call("target", {Symbol("same-sandbox")})}),
      Allow({"file-read*", "file-write*"}, {own_terminals}),
      // An ioctl needs a descriptor, so which devices may be opened is what limits it.
      Allow({"file-ioctl"}, {CallWithText("subpath", "/dev")}),
  };
}

Result<Statements> NetworkStatements(const v1::Policy& policy, const SeatbeltOptions& options) {
  if (HasOpenNetwork(policy)) {
    return Statements{
        Allow({"network-outbound"}, {Address("remote", "*:*")}),
        Allow({"network-bind", "network-inbound"}, {Address("local", "*:*")}),
        Allow({"mach-lookup"}, {MachName("com.apple.dnssd.service"),
                                MachName("com.apple.SystemConfiguration.DNSConfiguration")}),
    };
  }
  // Loopback is shared with the host here, and any proxy listening on it would be a way out.
  Statements statements{
      Allow({"network-bind", "network-inbound"}, {Address("local", "localhost:*")})};
  if (policy.network().mode() == v1::NETWORK_MODE_OFF) return statements;
  for (const uint16_t port : options.loopback_ports) {
    if (port == 0) return Fail("port 0 cannot be allowed", "name a port from 1 to 65535");
    statements.push_back(Allow({"network-outbound"}, {Address("remote", Cat("localhost:", port))}));
  }
  return statements;
}

Result<Statements> ServiceStatements(const v1::Policy& policy) {
  Statements statements;
  for (const bool denies : {false, true}) {
    for (const v1::DarwinRule& rule : policy.darwin()) {
      if (rule.deny() != denies) continue;
      Result<Statement> statement = ServiceStatement(rule);
      if (!statement) {
        return Fail(
            Cat(DescribeOrigin(rule.origin(), policy.home()), ": ", statement.error().cause),
            statement.error().fix);
      }
      statements.push_back(std::move(*statement));
    }
  }
  if (!HasFeature(policy, Feature::kProcessControl)) {
    // That sysctl gives away the arguments and environment of the user's other processes.
    statements.push_back(Deny({"sysctl-read"}, {CallWithText("sysctl-name-regex", "procargs")}));
  }
  return statements;
}

Statements LockedServiceStatements(const v1::Policy& policy, const SeatbeltOptions& options) {
  Statements statements{
      Deny({"file-ioctl"}, {Call("ioctl-command", {Symbol(kInjectTerminalInput)})}),
      // These change a file through a descriptor that was opened for reading.
      Deny({"system-fcntl"},
           {Call("fcntl-command", {Symbol(kMakeCompressed), Symbol(kTransferExtents)})}),
  };
  if (!HasOpenNetwork(policy)) {
    // Each of these would use the network on the session's behalf.
    statements.push_back(Deny({"network-outbound"},
                              {SocketFilter(CallWithText("literal", kResolverSocket), "remote")}));
    Forms services{MachName("com.apple.dnssd.service"), MachName("com.apple.nsurlsessiond")};
    if (policy.network().mode() == v1::NETWORK_MODE_OFF) {
      services.push_back(MachName("com.apple.trustd.agent"));
    }
    statements.push_back(Deny({"mach-lookup"}, std::move(services)));
  }
  if (!options.session.empty()) {
    const SessionMarks marks = MarksOfSession(options.session);
    statements.push_back(Allow({"mach-lookup"}, {MachName(marks.allowed)}));
    statements.push_back(Deny({"mach-lookup"}, {MachName(marks.denied)}));
  }
  return statements;
}

}  // namespace safehouse::seatbelt
