#include "sandbox/guard/git_protocol.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <map>
#include <set>

#include "lib/base/quoting.h"
#include "lib/base/unique_fd.h"

namespace safehouse {
namespace {

constexpr size_t kLongestRefName = 255;
constexpr std::string_view kKnownCapabilities =
    "report-status report-status-v2 side-band-64k quiet atomic push-options object-format=sha1 "
    "object-format=sha256";

Result<size_t> PacketLength(std::string_view start) {
  size_t length = 0;
  const char* end = start.data() + std::min<size_t>(start.size(), 4);
  if (start.size() < 4 || std::from_chars(start.data(), end, length, 16).ptr != end ||
      length == 3 || length > kLargestPacketData + 4) {
    return Fail("that is not git's protocol");
  }
  return std::max<size_t>(length, 4);
}

void ReadUntilSize(int input, std::string& bytes, size_t size) {
  size_t done = bytes.size();
  bytes.resize(size);
  for (ssize_t count = 1; done < size && count > 0;) {
    count = RetryOnInterrupt([&] { return read(input, &bytes[done], size - done); });
    done += static_cast<size_t>(std::max<ssize_t>(count, 0));
  }
  bytes.resize(done);
}

// No two spellings may name one ref.
bool IsPlainRefName(std::string_view name) {
  const auto is_odd = [](std::string_view part) {
    return part.empty() || part.starts_with('.') || part.ends_with('.') || part.ends_with(".lock");
  };
  return name.starts_with("refs/") && name.size() <= kLongestRefName && Printable(name) == name &&
         name.find_first_of(" ~^:?*[\\") == std::string_view::npos &&
         name.find("..") == std::string_view::npos && name.find("@{") == std::string_view::npos &&
         std::ranges::none_of(Split(name, '/'), is_odd);
}

// Takes the line "NAME VALUE" off the front of an object, if that is what it starts with.
std::optional<std::string> TakeHeader(std::string_view& object, std::string_view name) {
  const size_t end = object.find('\n');
  if (end == std::string_view::npos || !object.starts_with(Cat(name, " "))) return std::nullopt;
  std::string value(object.substr(name.size() + 1, end - name.size() - 1));
  object.remove_prefix(end + 1);
  return value;
}

// "NAME <EMAIL> SECONDS ZONE"
bool ReadPerson(std::string_view line, v1::Signable& signable) {
  const size_t open = line.find(" <");
  const size_t close = line.find("> ");
  if (open >= close || close == std::string_view::npos || line.find('<') != line.rfind('<') ||
      line.find('>') != line.rfind('>')) {
    return false;
  }
  signable.set_name(std::string(line.substr(0, open)));
  signable.set_email(std::string(line.substr(open + 2, close - open - 2)));
  const std::vector<std::string_view> time = Split(line.substr(close + 2), ' ');
  return time.size() == 2 && ParseInteger(time[0]) && time[1].size() == 5 &&
         ParseInteger(time[1].substr(1));
}

}  // namespace

std::string Packet(std::string_view data) {
  const size_t length = data.size() + 4;
  const std::array bytes{static_cast<char>(length >> 8U), static_cast<char>(length)};
  return Cat(ToHex({bytes.data(), bytes.size()}), data);
}

Result<std::string> ReadPacket(int input) {
  std::string packet;
  ReadUntilSize(input, packet, 4);
  if (packet.empty()) return packet;
  const size_t length = TRY(PacketLength(packet));
  ReadUntilSize(input, packet, length);
  if (packet.size() != length) return Fail("the connection was cut");
  return packet;
}

Result<std::string> ReadPackets(int input, size_t limit) {
  std::string packets;
  for (std::string packet; packet != kFlushPacket; packets += packet) {
    packet = TRY(ReadPacket(input));
    if (packet.empty() && packets.empty()) break;
    if (packet.empty()) return Fail("the connection was cut");
    if (packets.size() > limit) return Fail(Cat("git's message is over ", limit >> 20U, " MiB"));
  }
  return packets;
}

Result<Strings> TakeLines(std::string_view& bytes) {
  Strings lines;
  while (!bytes.starts_with(kFlushPacket)) {
    const size_t length = TRY(PacketLength(bytes));
    if (length > bytes.size()) return Fail("the connection was cut");
    const std::string_view line = bytes.substr(4, length - 4);
    lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\n') ? 1 : 0)));
    bytes.remove_prefix(length);
  }
  bytes.remove_prefix(kFlushPacket.size());
  return lines;
}

bool IsObjectId(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsNullId(std::string_view id) { return id.find_first_not_of('0') == std::string_view::npos; }

Result<v1::PushCommands> ParsePushCommands(std::string_view bytes) {
  v1::PushCommands commands;
  std::set<std::string> named;
  for (const std::string& line : TRY(TakeLines(bytes))) {
    const size_t end = std::min(line.find('\0'), line.size());
    const std::vector<std::string_view> words = Split(std::string_view(line).substr(0, end), ' ');
    if (words.size() == 2 && words[0] == "shallow" && IsObjectId(words[1])) {
      commands.add_shallow(std::string(words[1]));
      continue;
    }
    if (words[0] == "push-cert") return Fail("a push cannot be signed here", "drop --signed");
    if (words.size() != 3 || !IsObjectId(words[0]) || !IsObjectId(words[1]) ||
        !IsPlainRefName(words[2])) {
      return Fail("the push has a malformed command or ref name");
    }
    if (commands.updates_size() == kMostRefsInPush)
      return Fail(Cat("the push has over ", kMostRefsInPush, " refs"), "push fewer at a time");
    // The server's answer names only the ref, so two commands' outcomes could not be told apart.
    if (!named.insert(ToLower(words[2])).second)
      return Fail("the push names a ref twice, or two that differ only in case",
                  "push those one at a time");
    v1::RefUpdate& update = *commands.add_updates();
    update.set_old_id(std::string(words[0]));
    update.set_new_id(std::string(words[1]));
    update.set_ref(std::string(words[2]));
    for (const std::string& name : SplitList(line.substr(std::min(end + 1, line.size())), ' ')) {
      if (Contains(Split(kKnownCapabilities, ' '), name) &&
          !Contains(commands.capabilities(), name))
        commands.add_capabilities(name);
    }
  }
  if (Contains(commands.capabilities(), "push-options") && !bytes.empty()) {
    for (std::string& option : TRY(TakeLines(bytes))) commands.add_options(std::move(option));
  }
  if (!bytes.empty()) return Fail("the push has a malformed command or ref name");
  return commands;
}

std::string SerializePushCommands(const v1::PushCommands& commands) {
  std::string bytes;
  for (const std::string& id : commands.shallow()) bytes += Packet(Cat("shallow ", id));
  std::string capabilities = Cat('\0', " ", Join(commands.capabilities(), " "));
  for (const v1::RefUpdate& update : commands.updates()) {
    bytes += Packet(Cat(update.old_id(), " ", update.new_id(), " ", update.ref(),
                        std::exchange(capabilities, "")));
  }
  bytes += kFlushPacket;
  // Always, or the start of the pack could pass for options that nobody has judged.
  if (!Contains(commands.capabilities(), "push-options")) return bytes;
  for (const std::string& option : commands.options()) bytes += Packet(option);
  return bytes.append(kFlushPacket);
}

void MarkFastForwards(const v1::PushOffer& offer, const ObjectHash& hash,
                      v1::PushCommands& commands) {
  if (commands.updates().empty()) return;
  std::multimap<std::string, std::string> parents;
  for (std::string_view commit : offer.commits()) {
    const std::string id =
        hash(Cat("commit ", commit.size(), '\0', commit), commands.updates(0).new_id().size());
    // Git reads parents only just after the tree.
    if (!TakeHeader(commit, "tree")) continue;
    while (auto parent = TakeHeader(commit, "parent")) parents.emplace(id, std::move(*parent));
  }
  for (v1::RefUpdate& update : *commands.mutable_updates()) {
    std::set<std::string_view> seen{update.new_id()};
    for (Strings next{update.new_id()}; !next.empty() && !seen.contains(update.old_id());) {
      auto [parent, end] = parents.equal_range(next.back());
      for (next.pop_back(); parent != end; ++parent) {
        if (seen.insert(parent->second).second) next.push_back(parent->second);
      }
    }
    update.set_is_fast_forward(seen.contains(update.old_id()));
  }
}

Result<v1::Signable> ParseSignable(std::string_view payload) {
  v1::Signable signable;
  v1::Signature& signature = *signable.mutable_signature();
  bool is_well_formed = !Contains(payload, '\0');
  if (const auto tree = TakeHeader(payload, "tree")) {
    signature.set_target(*tree);
    while (const auto parent = TakeHeader(payload, "parent")) signature.add_parents(*parent);
    is_well_formed &= ReadPerson(TakeHeader(payload, "author").value_or(""), signable) &&
                      ReadPerson(TakeHeader(payload, "committer").value_or(""), signable);
    TakeHeader(payload, "encoding");
    while (TakeHeader(payload, "mergetag")) {
      while (TakeHeader(payload, "")) continue;
    }
  } else {
    signature.set_target(TakeHeader(payload, "object").value_or(""));
    is_well_formed &=
        Contains(Split("commit tag tree blob", ' '), TakeHeader(payload, "type").value_or(""));
    signature.set_tag(TakeHeader(payload, "tag").value_or(""));
    is_well_formed &= IsPlainRefName("refs/tags/" + signature.tag()) &&
                      ReadPerson(TakeHeader(payload, "tagger").value_or(""), signable);
  }
  if (!is_well_formed || !payload.starts_with('\n') || !IsObjectId(signature.target()) ||
      !std::ranges::all_of(signature.parents(), IsObjectId)) {
    return Fail("only a well-formed commit or tag is signed", "sign anything else outside");
  }
  return signable;
}

}  // namespace safehouse
