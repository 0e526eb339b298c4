#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "lib/base/result.h"

// Enough of GraphQL to see what a document selects. What it does not know, it refuses.
namespace safehouse::broker {

struct Selection {
  std::string field{};     // empty for a fragment
  std::string fragment{};  // its name, if it is defined elsewhere
  nlohmann::json arguments = nlohmann::json::object();
  std::vector<Selection> children{};
};

struct GraphQlDocument {
  std::vector<Selection> queries;
  std::vector<Selection> mutations;
  std::map<std::string, Selection> fragments;
};

// Variables are replaced by their values. One that is not given becomes "$", whatever its default.
Result<GraphQlDocument> ParseGraphQl(std::string_view text, const nlohmann::json& variables);

}  // namespace safehouse::broker
