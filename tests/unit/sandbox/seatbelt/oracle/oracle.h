#pragma once

#include <regex.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lib/policy/sbpl/statement.h"

namespace safehouse::test {

struct SeatbeltQuery {
  std::string operation;
  std::string path{};  // of a file or a Unix socket
  std::string vnode_type = "REGULAR-FILE";
  // The values of other filters: {"global-name", "com.apple.x"}, {"target", "others"}.
  std::map<std::string, std::string, std::less<>> facts{};
  // For IP: "localhost:80", or any other host.
  std::string remote{};
  std::string local{};
};

// Decides by Seatbelt text, as Seatbelt is documented and reported to. It is a model, not Apple's
// code, and it ranks rules without any help from the compiler that it checks:
//  - among filtered rules for one operation the last match decides, else its last unfiltered rule;
//  - only then are the operation's wildcards asked, the narrowest first, and last the default;
//  - a few operations stay open under (deny default).
// Paths match by exact case. It throws on text that Seatbelt would reject, or that it cannot read.
class SeatbeltOracle {
 public:
  explicit SeatbeltOracle(std::string_view text);

  bool Allows(const SeatbeltQuery& query) const;
  bool AllowsPath(const std::string& operation, const std::string& path) const;
  bool AllowsName(const std::string& operation, const std::string& filter,
                  const std::string& value) const;
  bool AllowsSocket(const std::string& path) const { return AllowsPath("network-outbound", path); }

  // 0 if it is allowed.
  int ErrnoOf(const SeatbeltQuery& query) const;

  // Each use counts, and so does each string of a filter that has several.
  size_t CountPathFilters() const;

  const seatbelt::Statements& statements() const { return statements_; }

 private:
  const seatbelt::Statement* DecidingRule(const SeatbeltQuery& query) const;
  bool Matches(const seatbelt::Form& filter, const SeatbeltQuery& query) const;
  bool MatchesArgument(std::string_view name, const seatbelt::Form& argument,
                       const SeatbeltQuery& query) const;
  bool MatchesText(std::string_view kind, const std::string& wanted,
                   const std::string& value) const;

  seatbelt::Statements statements_;
  mutable std::map<std::string, std::shared_ptr<regex_t>> regexes_;
};

}  // namespace safehouse::test
