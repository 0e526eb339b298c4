#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "lib/policy/sbpl/syntax.h"

namespace safehouse::seatbelt {

// Collects paths and patterns, and matches them all with few filters: those of one folder share a
// regex. Apple's compiler is reported to take seconds over thousands of filters.
class PathUnion {
 public:
  struct Manner {
    bool only_itself = false;
    bool either_case = false;  // for what goes into a regex
    bool operator<(const Manner& other) const {
      return std::pair(only_itself, either_case) < std::pair(other.only_itself, other.either_case);
    }
  };

  // A path without a `*` in `pattern` gets a filter of its own.
  void Add(const std::string& folder, std::string_view pattern, Manner manner);

  // As Add, but a name of ordinary characters may share a regex with its neighbours.
  void AddAmongNeighbours(const std::string& path, Manner manner);

  // Alternatives.
  Forms Filters() const;

 private:
  struct Members {
    std::set<std::string> names;
    std::set<std::string> patterns;
  };

  Forms plain_;
  std::map<std::pair<std::string, Manner>, Members> folders_;
};

}  // namespace safehouse::seatbelt
