#pragma once

#include <string>

#include "lib/base/json.h"
#include "safehouse/v1/events.pb.h"

// The records of what a session did, as `audit export` and `sessions show` both give them.
namespace safehouse {

// True for each command, changed file, brokered request and address. A collector gets these only if
// they are asked for.
bool IsDetail(const v1::Event& event);
// Adds nothing for any other event.
void AddDetailFields(const v1::Event& event, JsonObject& json);

// Each path with what happened to it: "created", "changed", "deleted", "renamed" or "to".
std::vector<std::pair<std::string_view, std::string>> ListChanges(const v1::FilesChanged& files);

std::string DescribePush(const v1::Push& push);
std::string DescribeSignature(const v1::Signature& signature);
// "POST /v1/messages: 200"
std::string DescribeRequest(const v1::BrokeredRequest& request);

std::string DescribeException(const v1::TeamException& exception);
JsonObject ExceptionToJson(const v1::TeamException& exception);

// The repository, the features, the secrets' names, the teams and their exceptions, and whether
// undo was on.
void AddWhatWasInForce(const v1::SessionStarted& started, JsonObject& json);
JsonObject GuaranteesToJson(const google::protobuf::RepeatedPtrField<v1::Guarantee>& guarantees);
void AddExitStatus(bool is_known, int status, JsonObject& json);

}  // namespace safehouse
