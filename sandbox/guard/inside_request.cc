#include "sandbox/guard/inside_request.h"

#include <climits>

#include "lib/base/percent.h"
#include "lib/base/strings.h"
#include "lib/policy/host_name.h"
#include "lib/policy/requests.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse {
namespace {

constexpr std::pair<std::string_view, std::string_view> kLoginPages[] = {
    {"claude-code", "https://claude.ai/oauth/authorize"},
    {"claude-code", "https://claude.com/cai/oauth/authorize"},
    {"claude-code", "https://platform.claude.com/oauth/authorize"},
    {"claude-code", "https://console.anthropic.com/oauth/authorize"},
    {"codex", "https://auth.openai.com/oauth/authorize"},
    {"gemini", "https://accounts.google.com/o/oauth2/v2/auth"},
    {"copilot-cli", "https://github.com/login/device"},
};

constexpr std::string_view kCallbackHosts =
    "platform.claude.com console.anthropic.com codeassist.google.com";

// Strict, so that the person and the browser cannot take it for different hosts. Zeros before
// a port could push the host off the screen.
Result<> CheckUrl(std::string_view url) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 127 && letter != '\\'; };
  if ((url.starts_with("http://") || url.starts_with("https://")) && url.size() <= kMaxUrlBytes &&
      std::ranges::all_of(url, is_plain) && ParseEndpoint(AuthorityOf(url)) &&
      AuthorityOf(url).find(":00") == std::string::npos) {
    return {};
  }
  return Fail("only an http or https page can be opened",
              Cat("give a URL of up to ", kMaxUrlBytes, " ASCII characters, with no login in it"));
}

Result<> CheckBrokerRequest(const v1::BrokerRequest& request) {
  constexpr uint64_t kLargestLfsObject = uint64_t{5} << 30;
  const bool is_lfs = request.service() == v1::BrokerRequest::LFS_DOWNLOAD ||
                      request.service() == v1::BrokerRequest::LFS_UPLOAD;
  if (!v1::BrokerRequest::Service_IsValid(request.service()) ||
      request.subject().size() > kMaxUrlBytes ||
      (is_lfs && (request.lfs_object().size() != 64 || !IsObjectId(request.lfs_object())))) {
    return Fail("the request is malformed", "use the `safehouse` that started this session");
  }
  if (request.lfs_size() > kLargestLfsObject)
    return Fail("the LFS object is over 5 GiB", "move it outside the sandbox");
  return {};
}

Result<> CheckAsk(const v1::InsideRequest::Ask& ask) {
  const std::string& target = ask.target();
  const bool connects = ask.operation() == v1::OPERATION_CONNECT;
  if (!connects && ask.operation() != v1::OPERATION_READ &&
      ask.operation() != v1::OPERATION_WRITE) {
    return Fail("that cannot be asked for", "choose read, write or connect");
  }
  if (target.size() >= PATH_MAX || Contains(target, '\0') ||
      (!connects && !target.starts_with('/'))) {
    return Fail("that is no path", "name a file or a folder");
  }
  if (Trim(ask.reason()).empty() || ask.reason().size() > kMaxReasonBytes) {
    return Fail(Cat("the reason must have from 1 to ", kMaxReasonBytes, " bytes"),
                "say in one sentence why it is needed, with --reason");
  }
  return {};
}

// Such as `6tcp:80,3000-3010`. It has no host, whose lookup could carry data out.
bool IsPortSelector(std::string_view text) {
  const std::string lower = ToLower(text);
  const size_t colon = std::min(lower.find(':'), lower.size());
  const size_t version = lower.starts_with('4') || lower.starts_with('6') ? 1 : 0;
  return Contains(Split(" tcp udp", ' '), lower.substr(version, colon - version)) &&
         !lower.ends_with(':') &&
         lower.find_first_not_of("0123456789,-", colon + 1) == std::string::npos;
}

// lsof's other options show or even write files.
Result<> CheckPortQuery(const v1::InsideRequest::ListPorts& query) {
  constexpr size_t kMostOptions = 16;
  Strings options;
  for (const std::string& word : query.lsof_arguments()) {
    const bool is_value = !word.starts_with('-') && Contains(word, ':') && !options.empty() &&
                          (options.back().ends_with('i') || options.back().ends_with('s'));
    (is_value ? options.back() : options.emplace_back()) += word;
  }
  bool selects_ports = false;
  const auto is_plain = [&](std::string_view word) {
    if (word.size() < 2 || word[0] != '-') return false;
    word.remove_prefix(std::min(word.find_first_not_of("alnPtw", 1), word.size()));
    selects_ports |= word.starts_with('i');
    return word.empty() || (word[0] == 'i' && IsPortSelector(word.substr(1))) ||
           (word[0] == 's' && ToLower(word) == "stcp:listen") ||
           (word[0] == 'F' && word.find_first_not_of("cnp", 1) == std::string_view::npos);
  };
  if (options.size() <= kMostOptions && std::ranges::all_of(options, is_plain) && selects_ports)
    return {};
  return Fail("lsof can be asked only about ports", "select them with -i, and select nothing else");
}

}  // namespace

Result<v1::InsideRequest> ReadInsideRequest(std::string_view bytes) {
  v1::InsideRequest request;
  if (bytes.size() > kMaxInsideRequestBytes ||
      !request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      request.action_case() == v1::InsideRequest::ACTION_NOT_SET) {
    return Fail("the request is malformed", "use the `safehouse` that started this session");
  }
  if (request.has_ask()) TRY(CheckAsk(request.ask()));
  if (request.has_open()) TRY(CheckUrl(request.open().url()));
  if (request.has_broker()) TRY(CheckBrokerRequest(request.broker()));
  if (request.has_ports()) TRY(CheckPortQuery(request.ports()));
  return request;
}

bool IsLoopbackUrl(std::string_view url) {
  const std::string host = ParseEndpoint(AuthorityOf(url)).value_or(Endpoint()).host;
  return Contains(Split("localhost 127.0.0.1 ::1 0.0.0.0", ' '), host);
}

bool IsLoginPage(std::string_view module, std::string_view url) {
  const size_t query = std::min(url.find('?'), url.size());
  // The server never sees a fragment, so a setting in one would count for nothing.
  if (!Contains(kLoginPages, std::pair(module, url.substr(0, query))) || Contains(url, '#'))
    return false;
  bool leads_home = query == url.size();
  for (const std::string_view part : Split(url.substr(std::min(query + 1, url.size())), '&')) {
    const std::string setting = PercentDecoded(part);
    if (!setting.starts_with("redirect_uri=")) continue;
    const std::string next = setting.substr(setting.find('=') + 1);
    leads_home = CheckUrl(next) &&
                 (IsLoopbackUrl(next) || Contains(Split(kCallbackHosts, ' '), AuthorityOf(next)));
    if (!leads_home) break;
  }
  return leads_home;
}

}  // namespace safehouse
