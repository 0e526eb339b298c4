#pragma once

#include <string>

#include "lib/base/json.h"
#include "lib/base/result.h"
#include "safehouse/v1/gateway.pb.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {

// What the `secret` commands share.

using TeamSecrets = google::protobuf::RepeatedPtrField<v1::TeamSecret>;
Result<TeamSecrets> FetchTeamSecrets();

// "file", "keyring" or "command".
std::string SecretSourceName(const v1::StoredSecret& secret);
JsonObject SecretAsJson(const v1::StoredSecret& secret);

// The command with which a member takes a team's secret up; empty if they have.
std::string WhatSecretNeeds(const SecretStore& store, const v1::TeamSecret& teams);

}  // namespace safehouse
