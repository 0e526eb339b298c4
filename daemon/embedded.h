#pragma once

#include <string_view>
#include <vector>

// Files that the build puts into the daemon.
namespace safehouse {

// store/migrations/*.sql, in order.
std::vector<std::string_view> EmbeddedMigrations();

// Serialised FileDescriptorSets of every service.
std::vector<std::string_view> EmbeddedDescriptorSets();

}  // namespace safehouse
