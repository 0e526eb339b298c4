#pragma once

#include <string>

#include "lib/base/json.h"
#include "safehouse/v1/policy.pb.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

JsonObject SessionToJson(const v1::SessionSummary& summary);
JsonObject SessionDetailsToJson(const v1::SessionDetails& details, const v1::DenialBatch& denials);

// Without `everything`, leaves out the built-in rules.
std::string FormatSessionDetails(const v1::SessionDetails& details, const v1::DenialBatch& denials,
                                 bool everything);

// Printable, and as a shell would read it.
std::string CommandLineOf(const v1::SessionSummary& summary);

// One statement of a compiled policy, in a shape that suits every kind.
struct PolicyLine {
  std::string section;      // "files", "network", "env", "commands", "darwin" or "require"
  std::string text;         // complete, with where it came from
  bool is_default = false;  // Safehouse's own, as against what a user or team wrote
};

PolicyLine LineOf(const v1::FileRule& rule, const std::string& home);
PolicyLine LineOf(const v1::HostRule& rule, const std::string& home);
std::vector<PolicyLine> ListPolicy(const v1::Policy& policy);

}  // namespace safehouse
