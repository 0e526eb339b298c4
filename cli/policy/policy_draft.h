#pragma once

#include <string>
#include <vector>

#include "lib/base/strings.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// The grants that would have let a session's refused work through.
struct PolicyDraft {
  struct Withheld {
    std::string operation;
    std::string target;
    std::string reason;
  };

  struct Proposal {
    std::string feature;
    std::string cost;
    bool sensitive = false;  // it is written as a comment, for a person to switch on
  };

  std::vector<Proposal> features;
  bool whole_repository = false;
  // Entries as a policy file has them.
  Strings read;
  Strings write;
  Strings sockets;
  Strings hosts;
  std::vector<Withheld> withheld;
};

// Withholds what is sensitive, locked or closed by a rule that a person wrote.
PolicyDraft DraftPolicy(const v1::Policy& policy, const v1::DenialBatch& denials);

// A valid policy file, in which what is withheld is comments.
std::string DraftToToml(const PolicyDraft& draft, std::string_view session);

}  // namespace safehouse
