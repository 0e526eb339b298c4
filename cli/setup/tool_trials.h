#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// What `setup` tries. Each trial is a harmless command that runs in a session, and outside one as
// its control.
namespace safehouse {

enum TrialTrait : uint8_t {
  kSameOutput = 1,  // it must print the same inside as outside
  // It starts in the project, and runs nothing that the project names until it calls `scratch`.
  // Any other starts in an empty folder, since many tools run code that they find where they start.
  kStartsInProject = 2,
  kProjectSteers = 4,  // the project has a say in what it asks for, so its mends are risky
};

struct ToolTrial {
  std::string_view name;
  std::string_view program;  // it is tried only if this is on PATH
  std::string_view markers;  // and if the project has one of these files; empty for always
  std::string_view script;   // for sh, after kTrialPrelude
  int traits = 0;
  // Set where `script` may run the project's code, which must never happen outside.
  std::string_view control{};
};

extern const std::string_view kTrialPrelude;
// What `writable` makes in a folder, and removes again.
inline constexpr std::string_view kProbeName = ".safehouse-setup";

std::span<const ToolTrial> ToolTrials();

}  // namespace safehouse
