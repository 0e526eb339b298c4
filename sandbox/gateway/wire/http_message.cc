#include "sandbox/gateway/wire/http_message.h"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <charconv>
#include <cstring>

#include "lib/base/quoting.h"
#include "lib/base/strings.h"

namespace safehouse::gateway {

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;

  // Returns how much of `bytes` it used.
  virtual Result<size_t> Put(std::string_view bytes) = 0;

  HttpHead head;
  std::string* body = nullptr;  // where the body goes; null while the head is read
  bool chunked = false;
  bool done = false;
  bool ends_at_close = false;
  bool keeps_alive = false;
};

namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr size_t kMaxChunkHeaderBytes = size_t{8} * 1024;

template <bool kIsRequest>
class BeastParser final : public HttpReader::Parser, private http::basic_parser<kIsRequest> {
  using Beast = http::basic_parser<kIsRequest>;

 public:
  explicit BeastParser(bool has_no_body) {
    Beast::header_limit(kMaxHeadBytes);
    Beast::body_limit(UINT64_MAX);
    Beast::skip(has_no_body);
  }

  Result<size_t> Put(std::string_view bytes) override {
    // Beast asserts that it has this much when it resumes an empty chunked body.
    if (Parser::chunked && !saw_chunk_ && bytes.size() < std::strlen("0\r\n\r\n")) return 0;
    BeastError error;
    const size_t used = Beast::put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != http::error::need_more) return Fail(Cat("bad HTTP: ", error.message()));
    Parser::done = Beast::is_done();
    if (body == nullptr && Beast::is_header_done()) {
      Parser::chunked = Beast::chunked() && !Parser::done;
      ends_at_close = Beast::need_eof() && !Parser::done;
      keeps_alive = Beast::keep_alive();
    }
    return used;
  }

 private:
  void on_request_impl(http::verb /*verb*/, BeastText method, BeastText target, int version,
                       BeastError& /*error*/) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.minor_version = version % 10;
  }

  void on_response_impl(int status, BeastText reason, int version, BeastError& error) override {
    // Beast takes any three digits, and we would send 020 on as 20.
    if (status < 100) error = http::error::bad_status;
    head.status = status;
    head.reason.assign(reason.data(), reason.size());
    head.minor_version = version % 10;
  }

  // Trailers are dropped: some servers merge them into the headers that we checked.
  void on_field_impl(http::field /*field*/, BeastText name, BeastText value,
                     BeastError& /*error*/) override {
    if (body != nullptr) return;
    head.headers.push_back({{name.data(), name.size()}, {value.data(), value.size()}});
  }

  // Newer Beast reports them here instead. Older Beast has nothing to override.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
  void on_trailer_field_impl(http::field /*field*/, BeastText /*name*/, BeastText /*value*/,
                             BeastError& /*error*/) {}
#ifdef __clang__
#pragma clang diagnostic pop
#endif

  size_t on_body_impl(BeastText bytes, BeastError& /*error*/) override {
    body->append(bytes.data(), bytes.size());
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t /*left*/, BeastText bytes, BeastError& /*error*/) override {
    if (bytes.empty()) return 0;
    std::array<char, 16> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), bytes.size(), 16).ptr;
    body->append(digits.data(), end).append("\r\n");
    body->append(bytes.data(), bytes.size()).append("\r\n");
    return bytes.size();
  }

  void on_header_impl(BeastError& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/,
                         BeastError& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, BeastText /*extensions*/,
                            BeastError& /*error*/) override {
    saw_chunk_ = true;
  }
  void on_finish_impl(BeastError& /*error*/) override {}

  bool saw_chunk_ = false;
};

// Beast lets all of these through.
Result<> CheckFraming(const HttpHead& head) {
  const size_t encodings = head.Count("transfer-encoding");
  const size_t lengths = head.Count("content-length");
  if (encodings + lengths > 1) return Fail("bad HTTP: the message gives its length twice");
  if (encodings == 1 &&
      (head.minor_version == 0 || ToLower(head.Value("transfer-encoding")) != "chunked")) {
    return Fail("bad HTTP: the only transfer encoding served is HTTP/1.1's chunked");
  }
  const std::string_view length = head.Value("content-length");
  if (lengths == 1 &&
      (length.find_first_not_of("0123456789") != std::string_view::npos || !ParseInteger(length))) {
    return Fail("bad HTTP: Content-Length is not a number");
  }
  if (head.Count("host") > 1) return Fail("bad HTTP: the request has two Host headers");
  return {};
}

std::string_view ReasonPhrase(int status) {
  switch (status) {
    case 400:
      return "Bad Request";
    case 403:
      return "Forbidden";
    case 407:
      return "Proxy Authentication Required";
    case 408:
      return "Request Timeout";
    case 431:
      return "Request Header Fields Too Large";
    default:
      return "Bad Gateway";
  }
}

}  // namespace

bool IsNamed(const HttpHeader& header, std::string_view name) {
  return header.name.size() == name.size() && ToLower(header.name) == name;
}

size_t HttpHead::Count(std::string_view name) const {
  return static_cast<size_t>(std::count_if(headers.begin(), headers.end(),
                                           [&](const HttpHeader& h) { return IsNamed(h, name); }));
}

std::string_view HttpHead::Value(std::string_view name) const {
  for (const HttpHeader& header : headers) {
    if (IsNamed(header, name)) return header.value;
  }
  return {};
}

void HttpHead::Remove(std::string_view name) {
  std::erase_if(headers, [&](const HttpHeader& header) { return IsNamed(header, name); });
}

std::string HttpHead::Serialize() const {
  std::string text = method.empty() ? Cat("HTTP/1.", minor_version, " ", status, " ", reason)
                                    : Cat(method, " ", target, " HTTP/1.", minor_version);
  for (const HttpHeader& header : headers) {
    text.append("\r\n").append(header.name).append(": ").append(header.value);
  }
  return text.append("\r\n\r\n");
}

HttpReader::HttpReader(Kind kind) {
  if (kind == Kind::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::kResponseToHead);
  }
}

HttpReader::~HttpReader() = default;

Result<bool> HttpReader::ReadHead(std::string& input) {
  const std::string_view text = std::string_view(input).substr(0, kMaxHeadBytes);
  for (; !text.substr(0, scanned_).ends_with("\r\n\r\n"); ++scanned_) {
    if (scanned_ == kMaxHeadBytes) {
      return Failure({"the HTTP headers are larger than 64 KiB", "", EMSGSIZE});
    }
    if (scanned_ == text.size()) return false;
    const char byte = text[scanned_];
    const char previous = scanned_ == 0 ? '\n' : text[scanned_ - 1];
    const bool folded = previous == '\n' && (byte == ' ' || byte == '\t');
    if (folded || byte == '\0' || (byte == '\n') != (previous == '\r')) {
      return Fail("bad HTTP: a line is folded, or does not end in CR LF");
    }
  }
  if (text.starts_with("PRI * HTTP/2.0")) return Fail(kSpeaksHttp2, kAvoidHttp2);
  if (TRY(parser_->Put(text.substr(0, scanned_))) != scanned_) return Fail("bad HTTP");
  TRY(CheckFraming(head()));
  input.erase(0, scanned_);
  return true;
}

Result<> HttpReader::ReadBody(std::string& input, std::string& output) {
  parser_->body = &output;
  std::string_view rest = input;
  while (!done() && !rest.empty()) {
    const size_t used = TRY(parser_->Put(rest));
    if (done() && parser_->chunked) output += "0\r\n\r\n";
    if (used == 0) break;
    rest.remove_prefix(used);
  }
  if (!done() && rest.size() > kMaxChunkHeaderBytes) {
    return Fail("bad HTTP: a chunk's header or the trailers are larger than 8 KiB");
  }
  input.erase(0, input.size() - rest.size());
  return {};
}

HttpHead& HttpReader::head() { return parser_->head; }
bool HttpReader::done() const { return parser_->done; }
bool HttpReader::ends_at_close() const { return parser_->ends_at_close; }
bool HttpReader::keeps_alive() const { return parser_->keeps_alive; }

std::string ErrorResponse(int status, const Error& error) {
  const std::string cause = Printable(error.cause);
  const std::string fix = Printable(error.fix);
  const std::string body =
      Cat("safehouse: ", cause, "\n", fix.empty() ? "" : Cat("fix: ", fix, "\n"));
  // After a refused CONNECT most clients show the status line and nothing else.
  const std::string detail = Cat(" (safehouse: ", cause, fix.empty() ? "" : "; fix: ", fix, ")");
  HttpHead head{.status = status, .reason = Cat(ReasonPhrase(status), detail)};
  head.headers = {{"Content-Type", "text/plain; charset=utf-8"},
                  {"Content-Length", Cat(body.size())},
                  {"Connection", "close"}};
  if (status == 407) head.headers.push_back({"Proxy-Authenticate", "Basic realm=\"safehouse\""});
  return head.Serialize() + body;
}

}  // namespace safehouse::gateway
