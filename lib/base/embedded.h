#pragma once

#include <string_view>
#include <vector>

// Files that the build puts into the daemon.
namespace safehouse {

struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

// store/migrations/*.sql, in order.
std::vector<EmbeddedFile> EmbeddedMigrations();

// Serialised FileDescriptorSets of every service.
std::vector<EmbeddedFile> EmbeddedDescriptorSets();

// Named as under policies/.
std::vector<EmbeddedFile> EmbeddedModules();

}  // namespace safehouse
