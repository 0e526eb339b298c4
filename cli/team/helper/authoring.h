#pragma once

#include "lib/base/result.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

Result<v1::KeyFiles> MakeKeyFiles(const v1::MakeKeyRequest& request);

// Checks the set, and writes its manifest and signature, or else a statement of rotation.
Result<v1::SignResponse> SignDirectory(const v1::SignRequest& request);

}  // namespace safehouse
