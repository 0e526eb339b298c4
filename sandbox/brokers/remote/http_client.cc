#include "sandbox/brokers/remote/http_client.h"

#include <map>

#include "lib/base/paths.h"
#include "lib/base/process.h"

namespace safehouse::broker {
namespace {

constexpr size_t kLargestKeptBody = 16 * kMebibyte;
constexpr long kTransferBuffer = 256L * 1024;
constexpr long kConnectSeconds = 30;

struct Transfer {
  CURL* curl;
  const HttpClient::Request& request;
  std::string_view unsent;
  HttpClient::Response response{};
};

size_t SupplyBody(char* buffer, size_t /*one*/, size_t size, Transfer* transfer) {
  if (const size_t count = transfer->unsent.copy(buffer, size)) {
    transfer->unsent.remove_prefix(count);
    return count;
  }
  const ssize_t count = read(transfer->request.rest_of_body, buffer, size);
  return count < 0 ? CURL_READFUNC_ABORT : static_cast<size_t>(count);
}

size_t TakeHeaderLine(const char* line, size_t /*one*/, size_t size, Transfer* transfer) {
  const std::string_view header = Trim({line, size});
  if (header.starts_with("HTTP/")) transfer->response.headers.clear();
  if (Contains(header, ':')) transfer->response.headers.emplace_back(header);
  return size;
}

size_t TakeBody(const char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
  HttpClient::Response& response = transfer->response;
  curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &response.status);
  if (transfer->request.sink && response.status == 200)
    return transfer->request.sink({bytes, size}) ? size : 0;
  return response.body.append(bytes, size).size() > kLargestKeptBody ? 0 : size;
}

}  // namespace

HttpClient::HttpClient(const std::string& url) {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "git/safehouse");  // some servers go by its start
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kTransferBuffer);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kTransferBuffer);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  const std::map<std::string, CURLoption, std::less<>> options{
      {"http.sslcainfo", CURLOPT_CAINFO}, {"http.sslcapath", CURLOPT_CAPATH},
      {"http.sslcert", CURLOPT_SSLCERT},  {"http.sslkey", CURLOPT_SSLKEY},
      {"http.proxy", CURLOPT_PROXY},      {"http.cookiefile", CURLOPT_COOKIEFILE}};
  std::string settings = CaptureProcess({{"git", "config", "--get-urlmatch", "http", url}})
                             .value_or(ProcessOutput())
                             .out;
  for (const char* variable : {"SSL_CERT_FILE", "GIT_SSL_CAINFO"}) {
    const std::string line = Cat("http.sslcainfo ", GetVariable(variable), "\n");
    if (!GetVariable(variable).empty())
      settings.insert(variable[0] == 'S' ? 0 : settings.size(), line);
  }
  for (const std::string_view line : SplitLines(settings)) {
    const std::string_view name = line.substr(0, line.find(' '));
    const std::string value = ExpandHome(Trim(line.substr(name.size())), GetVariable("HOME"));
    if (const auto option = options.find(name); option != options.end())
      curl_easy_setopt(curl, option->second, value.c_str());
    if (name == "http.extraheader" && !value.empty()) extra_headers_.push_back(value);
  }
}

void HttpClient::LogIn(const std::string& user, const std::string& password) {
  curl_easy_setopt(curl_.get(), CURLOPT_USERNAME, user.c_str());
  curl_easy_setopt(curl_.get(), CURLOPT_PASSWORD, password.c_str());
}

HttpClient& HttpClient::WithoutLogins() {
  curl_easy_setopt(curl_.get(), CURLOPT_NETRC, long{CURL_NETRC_IGNORED});
  extra_headers_.clear();
  return *this;
}

Result<HttpClient::Response> HttpClient::Send(const Request& request) {
  CURL* curl = curl_.get();
  Transfer transfer{curl, request, request.body};
  const bool is_streamed = request.rest_of_body >= 0;
  curl_slist* headers = curl_slist_append(nullptr, "Expect:");
  for (const Strings* some : {&request.headers, &std::as_const(extra_headers_)}) {
    for (const std::string& header : *some) headers = curl_slist_append(headers, header.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE,
                   is_streamed ? -1L : static_cast<long>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, is_streamed ? nullptr : request.body.data());
  curl_easy_setopt(curl, request.method == "GET" ? CURLOPT_HTTPGET : CURLOPT_POST, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_READFUNCTION, SupplyBody);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, TakeHeaderLine);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, TakeBody);
  for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
    curl_easy_setopt(curl, option, &transfer);
  const CURLcode code = curl_easy_perform(curl);
  curl_slist_free_all(headers);
  if (code != CURLE_OK) {
    return Fail(Cat("the server cannot be reached: ", curl_easy_strerror(code)),
                "check that it works outside the sandbox, with your global git settings alone");
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) transfer.response.redirect = redirect;
  return std::move(transfer.response);
}

}  // namespace safehouse::broker
