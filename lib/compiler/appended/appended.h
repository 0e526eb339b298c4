#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// What the files of `--append-profile` add to a policy.
struct AppendedProfiles {
  // One layer a Seatbelt rule, counted up from layer::kAppendedProfiles.
  std::vector<v1::FileRule> files;
  Strings passthrough;  // for Policy.seatbelt_passthrough; always empty for Linux
  std::map<std::string, std::string> environment_defaults;
  std::optional<v1::Origin> network_off;  // the rule that denies all IP traffic, if one does
  std::vector<v1::Notice> warnings;
};

// Reads request.appended_profiles as one text, for its platform, home and workdir. Fails, naming
// file and line, on anything unreadable and on a deny that the platform cannot honour.
Result<AppendedProfiles> ReadAppendedProfiles(const v1::CompileRequest& request);

}  // namespace safehouse
