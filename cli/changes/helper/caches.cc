#include "cli/changes/helper/caches.h"

#include "lib/base/strings.h"
#include "lib/policy/pattern.h"

namespace safehouse::copy {
namespace {

bool HasAnyName(std::string_view path, std::string_view patterns) {
  for (const std::string_view pattern : Split(patterns, ' ')) {
    for (const std::string_view name : Split(path, '/')) {
      if (MatchesName(pattern, name)) return true;
    }
  }
  return false;
}

}  // namespace

bool IsInCache(std::string_view path, bool is_ignored) {
  return HasAnyName(
             path,
             "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage .vite "
             ".vite-temp .parcel-cache .eslintcache .stylelintcache .nyc_output .zig-cache "
             ".phpunit.cache .phpunit.result.cache .rspec_status .sass-cache *.tsbuildinfo") ||
         (is_ignored && HasAnyName(path, ".cache .turbo .gradle .dart_tool *.pyc"));
}

bool IsInBuildOutput(std::string_view path) {
  return HasAnyName(path,
                    "build _build .build target dist out obj bin coverage htmlcov test-results "
                    "node_modules .next .nuxt .svelte-kit .tox .nox .venv *.egg-info *.o *.class");
}

}  // namespace safehouse::copy
