#include "lib/base/random.h"

#include <sys/random.h>
#include <unistd.h>

#include <cstdlib>

#include "lib/base/strings.h"

namespace safehouse {

std::string RandomHex(size_t bytes) {
  std::string raw(bytes, '\0');
  // Tokens come from here, so there is no weaker fallback.
  if (getentropy(raw.data(), raw.size()) != 0) std::abort();
  return ToHex(raw);
}

}  // namespace safehouse
