#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/compiler/compiler.h"
#include "lib/compiler/policy_file.h"

namespace safehouse {

// Statements of one file, placed in a layer.
struct Section {
  std::string source;
  uint32_t layer = 0;
  std::vector<const Statement*> statements;
  std::string team;
  std::string lifted_by;
  // Nobody vouched for it: its network mode counts only if stricter, and its hosts only if they
  // replace an open network.
  bool unapproved = false;
  // The defaults' reasons are half of a policy's size, and a launch has no use for them.
  bool omits_reasons = false;
  // Where its `./` restrictions hold, if not simply at the workdir.
  Strings roots;

  v1::Origin OriginOf(const Statement& statement) const;
};

Section MakeSection(const PolicyFile& file, uint32_t layer, v1::Platform platform);

// An exception that holds for a request.
struct ExceptionInForce {
  const ExceptionRules* rules;
  Section section;
};

// Which of the files that people wrote apply to a request, and in what order.
struct Plan {
  std::vector<Section> sections;  // by layer
  std::vector<Section> ceilings;
  std::vector<ExceptionInForce> exceptions;
  bool withholds_exception = false;  // until the remotes are approved
  // If set, the teams' trials count as ceilings, and what those refuse is only noted here.
  Strings* objections = nullptr;
  std::vector<v1::Notice> warnings;
  Strings sources;
  Strings pinned_remotes;
  bool restricts_by_repository = false;
  std::optional<v1::Origin> network_off;  // by an appended profile
  // What to say if the hosts of an unapproved section turn out to need approval.
  std::optional<v1::Notice> hosts_wait;
  std::vector<std::shared_ptr<const PolicyFile>> files;  // keeps the statements alive

  // Passes a ceiling's verdict on, unless this is a trial.
  Result<> Enforce(Result<> verdict) const;

  // Reads, checks and keeps a file.
  Result<const PolicyFile*> Read(std::string_view source, std::string_view content);
};

Result<Plan> PlanLayers(const v1::CompileRequest& request, const Governance& governance,
                        Strings* objections = nullptr);

// Where `--policy NAME` looks first.
std::string NamedPolicyPath(std::string_view config_directory, std::string_view name);

v1::Notice MakeNotice(std::string text, std::string fix);
v1::Notice UnpinnedRemoteNotice(std::string_view remote, std::string_view withheld);

}  // namespace safehouse
