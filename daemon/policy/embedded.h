#pragma once

#include <span>
#include <string_view>

namespace safehouse {

struct EmbeddedModule {
  std::string_view path;  // under policies/
  std::string_view content;
};

// Generated from policies/ by embed.cmake.
std::span<const EmbeddedModule> EmbeddedModules();

}  // namespace safehouse
