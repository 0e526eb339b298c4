#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/strings.h"
#include "safehouse/v1/policy.pb.h"

// A view is a copy of a secret file with the secrets taken out. It is put together from the parts
// that were understood, so a comment or a line that was not can never be in it.
namespace safehouse {

inline constexpr size_t kMaxViewedBytes = size_t{256} << 10;

// What the session holds in place of a secret that the gateway adds to its requests.
struct Placeholder {
  std::string text;
  Strings variables;
  Strings hosts;  // without a port
};

struct ViewOptions {
  std::vector<Placeholder> placeholders{};
  // For a dotenv file: patterns of the names that keep their values, and committed files whose
  // values are no secret.
  Strings reveal{};
  Strings examples{};
};

// Nothing if the file is too large, is no text, or is malformed.
std::optional<std::string> MakeView(v1::FileFormat format, std::string_view content,
                                    const ViewOptions& options);

}  // namespace safehouse
