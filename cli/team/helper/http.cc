#include "cli/team/helper/http.h"

#include <curl/curl.h>

#include <array>

#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/compiler/toml_value.h"
#include "lib/ipc/version.h"

namespace safehouse {
namespace {

constexpr size_t kMaxEtagBytes = 256;

size_t TakeBody(char* data, size_t size, size_t count, void* reply) {
  std::string& body = static_cast<HttpReply*>(reply)->body;
  body.append(data, size * count);
  return body.size() > kMaxPolicyBytes ? 0 : size * count;
}

size_t TakeHeader(char* data, size_t size, size_t count, void* reply) {
  const std::string_view line(data, size * count);
  std::string& etag = static_cast<HttpReply*>(reply)->etag;
  if (line.starts_with("HTTP/")) etag.clear();
  if (ToLower(line).starts_with("etag:") && line.size() <= kMaxEtagBytes)
    etag = Trim(line.substr(5));
  if (HasControlCharacter(etag)) etag.clear();
  return line.size();
}

void CloseCurl(void* handle) { curl_easy_cleanup(handle); }

}  // namespace

HttpClient::HttpClient(int timeout_seconds, const std::string& ca_file,
                       const std::string& authorities)
    : handle_(curl_easy_init(), CloseCurl),
      deadline_(std::chrono::steady_clock::now() + std::chrono::seconds(timeout_seconds)) {
  for (const std::string& file :
       {GetVariable("SSL_CERT_FILE"), GetVariable("CURL_CA_BUNDLE"), ca_file}) {
    if (!file.empty()) curl_easy_setopt(handle_.get(), CURLOPT_CAINFO, file.c_str());
  }
  curl_blob blob{const_cast<char*>(authorities.data()), authorities.size(), CURL_BLOB_COPY};
  if (!authorities.empty()) curl_easy_setopt(handle_.get(), CURLOPT_CAINFO_BLOB, &blob);
}

Result<HttpReply> HttpClient::Get(const std::string& url, const std::string& etag) {
  CURL* curl = handle_.get();
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
#if LIBCURL_VERSION_NUM >= 0x075500
  const CURLcode limited = curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
#else
  const CURLcode limited = curl_easy_setopt(curl, CURLOPT_PROTOCOLS, long{CURLPROTO_HTTPS});
#endif
  if (limited != CURLE_OK) return Fail("this libcurl cannot keep to https", "upgrade libcurl");
  curl_easy_setopt(curl, CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
  return Perform(url, etag.empty() ? Strings() : Strings{Cat("If-None-Match: ", etag)});
}

Result<HttpReply> HttpClient::Post(const std::string& url, const Strings& headers,
                                   const std::string& body) {
  curl_easy_setopt(handle_.get(), CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(handle_.get(), CURLOPT_POSTFIELDSIZE_LARGE,
                   static_cast<curl_off_t>(body.size()));
  // Plain http is for localhost alone, and must not leave the machine by way of a proxy.
  if (url.starts_with("http://")) curl_easy_setopt(handle_.get(), CURLOPT_PROXY, "");
  return Perform(url, headers);
}

Result<HttpReply> HttpClient::Perform(const std::string& url, const Strings& headers) {
  CURL* curl = handle_.get();
  if (curl == nullptr) return Fail("cannot start libcurl");
  curl_slist* list = nullptr;
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(
      deadline_ - std::chrono::steady_clock::now());
  HttpReply reply;
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, Cat("safehouse/", kVersion).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max(static_cast<long>(left.count()), 1L));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, TakeBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, TakeHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &reply);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, nullptr);
  curl_slist_free_all(list);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  curl_off_t wait = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &wait);
  reply.retry_after_seconds = wait;
  if (code == CURLE_OK) return reply;
  if (reply.body.size() > kMaxPolicyBytes) {
    return Fail(Cat(url, " is too large: the limit is 1 MiB"), "check the URL");
  }
  return Fail(Cat(url, code == CURLE_PARTIAL_FILE ? " was cut short: " : ": ",
                  detail[0] == '\0' ? curl_easy_strerror(code) : detail.data()),
              code == CURLE_PEER_FAILED_VERIFICATION
                  ? "for a private authority, name its certificate in `ca_file` or SSL_CERT_FILE"
                  : "check the network and the URL, and try again");
}

Result<v1::PostResponse> PostOverHttp(const v1::PostRequest& request) {
  Strings headers{"Expect:"};
  for (const auto& header : request.headers()) {
    headers.push_back(Cat(header.first, ": ", header.second));
  }
  const HttpReply reply =
      TRY(HttpClient(request.timeout_seconds(), request.ca_file(), request.authorities())
              .Post(request.url(), headers, request.body()));
  v1::PostResponse response;
  response.set_status(static_cast<int32_t>(reply.status));
  response.set_retry_after_seconds(reply.retry_after_seconds);
  response.set_body(reply.body);
  return response;
}

}  // namespace safehouse
