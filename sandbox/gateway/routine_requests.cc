#include "sandbox/gateway/routine_requests.h"

#include <array>
#include <limits>
#include <string_view>

#include "lib/policy/host_name.h"

namespace safehouse::gateway {
namespace {

struct RoutineRequest {
  std::string_view host;
  std::string_view process = {};  // empty: any
  int limit = std::numeric_limits<int>::max();
};

constexpr auto kRoutineRequests = std::to_array<RoutineRequest>({
    {"ab.chatgpt.com"},
    {"play.googleapis.com"},
    {"*.datadoghq.com", "claude"},
    {"raw.githubusercontent.com", "claude", 1},  // release notes
    {"raw.githubusercontent.com", "codex", 1},   // announcements
    {"api.github.com", "codex"},                 // updates of itself and of its catalogue
});

}  // namespace

bool RoutineRequests::Take(const v1::Denial& denial) {
  const auto endpoint = ParseEndpoint(denial.target());
  if (!endpoint) return false;
  for (size_t row = 0; row < kRoutineRequests.size(); ++row) {
    const RoutineRequest& request = kRoutineRequests.at(row);
    if (MatchesHost(request.host, endpoint->host) &&
        (request.process.empty() || request.process == denial.process()) &&
        taken_[row] < request.limit) {
      ++taken_[row];
      return true;
    }
  }
  return false;
}

}  // namespace safehouse::gateway
