#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/broker.pb.h"

// Git's wire format, and the objects that a broker has to understand. All of it is hostile input.
namespace safehouse {

inline constexpr std::string_view kFlushPacket = "0000";
inline constexpr std::string_view kDelimiterPacket = "0001";
inline constexpr size_t kLargestPacketData = 65516;
inline constexpr size_t kLargestGitMessage = size_t{8} << 20;
inline constexpr int kMostRefsInPush = 1000;

std::string Packet(std::string_view data);

// One whole packet, with its length. Empty at the end of the input.
Result<std::string> ReadPacket(int input);
// The same up to the next flush, which it includes.
Result<std::string> ReadPackets(int input, size_t limit = kLargestGitMessage);
// Takes the packets up to the next flush off the front of `bytes`, and returns their lines.
Result<Strings> TakeLines(std::string_view& bytes);

bool IsObjectId(std::string_view text);
bool IsNullId(std::string_view id);

// What `git send-pack` writes before the pack. Capabilities that a broker does not know are
// dropped.
Result<v1::PushCommands> ParsePushCommands(std::string_view bytes);
std::string SerializePushCommands(const v1::PushCommands& commands);

// Marks each update whose new commit descends from its old one, as far as `commits` prove it. They
// are known by their hashes alone, so no graft, replacement or commit graph counts.
using ObjectHash = std::function<std::string(std::string_view bytes, size_t id_length)>;
void MarkFastForwards(const v1::PushOffer& offer, const ObjectHash& hash,
                      v1::PushCommands& commands);

// Accepts only an unsigned commit or tag, as git writes one.
Result<v1::Signable> ParseSignable(std::string_view payload);

}  // namespace safehouse
