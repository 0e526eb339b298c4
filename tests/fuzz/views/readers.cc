#include "sandbox/views/view.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

constexpr std::string_view kCanary = "canarybird";

// Whatever stands before a secret, the view leaves the secret out.
void CheckReader(v1::FileFormat format, std::string_view bytes, std::string_view secret) {
  const ViewOptions options{{{"placeholder", {"BROKERED"}, {"registry.example"}}}};
  if (const auto view = MakeView(format, bytes, options)) {
    REQUIRE(!Contains(*view, '\0') && view->size() <= 64 + 16 * bytes.size());
  }
  if (bytes.find("canary") != std::string_view::npos) return;
  const auto view = MakeView(format, Cat(bytes, secret), options);
  REQUIRE(!view || view->find(kCanary) == std::string::npos);
}

FUZZ_CHECK(Dotenv) { CheckReader(v1::FORMAT_DOTENV, bytes, "\nNAME=canarybird\n# canarybird\n"); }
FUZZ_CHECK(Ini) { CheckReader(v1::FORMAT_INI, bytes, "\n\npassword=canarybird\n"); }
FUZZ_CHECK(GitView) { CheckReader(v1::FORMAT_GIT, bytes, "\n\n[github]\n\ttoken = canarybird\n"); }
FUZZ_CHECK(Yaml) { CheckReader(v1::FORMAT_YAML, bytes, "\ntoken: canarybird\n# canarybird\n"); }
FUZZ_CHECK(Toml) { CheckReader(v1::FORMAT_TOML, bytes, "\ntoken = 'canarybird' # canarybird\n"); }
FUZZ_CHECK(Json) { CheckReader(v1::FORMAT_JSON, bytes, "\n\"token\": \"canarybird\"}"); }
FUZZ_CHECK(Xml) { CheckReader(v1::FORMAT_XML, bytes, "<password>canarybird</password></a>"); }

}  // namespace
}  // namespace safehouse
