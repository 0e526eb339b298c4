// The gateway's parsers, without sockets.
#include <rapidcheck.h>

#include "lib/base/strings.h"
#include "safehouse/v1/gateway.pb.h"
#include "sandbox/gateway/wire/credentials.h"
#include "sandbox/gateway/wire/dns.h"
#include "sandbox/gateway/wire/opening.h"
#include "sandbox/gateway/wire/socks.h"
#include "tests/e2e/network/internet.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

using namespace gateway;
using namespace std::string_literals;

// Feeds `bytes` in pieces of `step`, and returns what would be sent on.
Result<std::string> Reframe(std::string_view bytes, size_t step = SIZE_MAX) {
  HttpReader reader(HttpReader::Kind::kRequest);
  std::string input;
  std::string output;
  for (; !bytes.empty() && !reader.done(); bytes.remove_prefix(std::min(step, bytes.size()))) {
    input += bytes.substr(0, step);
    if (output.empty() && TRY(reader.ReadHead(input))) output = reader.head().Serialize();
    if (!output.empty()) TRY(reader.ReadBody(input, output));
  }
  return reader.done() ? output : "<incomplete>";
}

TEST(HttpFraming, AStatusHasThreeDigits) {
  for (const auto& [status, valid] : {std::pair("200", true), std::pair("020", false)}) {
    std::string input = Cat("HTTP/1.1 ", status, " OK\r\nContent-Length: 0\r\n\r\n");
    EXPECT_EQ(HttpReader(HttpReader::Kind::kResponse).ReadHead(input).has_value(), valid) << status;
  }
}

TEST(HttpFraming, AmbiguousRequestsAreRefused) {
  EXPECT_TRUE(Reframe("POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"));
  for (const std::string& headers :
       {"Content-Length: 1\r\nContent-Length: 1"s, "Content-Length: 1, 1"s, "Content-Length: +1"s,
        "Content-Length: 1\r\nTransfer-Encoding: chunked"s, "Content-Length: 18446744073709551617"s,
        "Transfer-Encoding: chunked, gzip\r\nContent-Length: 1"s, "Transfer-Encoding: xchunked"s,
        "Transfer-Encoding : chunked"s, "Host: a\r\nHost: b"s, "A: b\r\n c"s, "A: b\nHost: c"s,
        "A: b\rHost: c"s, "A: b\0c"s, "A: " + std::string(kMaxHeadBytes, 'b')}) {
    EXPECT_FALSE(Reframe("POST / HTTP/1.1\r\n" + headers + "\r\n\r\nx")) << headers.substr(0, 80);
  }
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const std::string& body : {"zzzz\r\n"s, "1\r\nxy\r\n0\r\n\r\n"s,
                                  "10000000000000001\r\nx\r\n"s, "1;" + std::string(9000, 'e')}) {
    EXPECT_FALSE(Reframe(chunked + body)) << body.substr(0, 80);
  }
  EXPECT_EQ(Must(Reframe(chunked + "02;e=1\r\nab\r\n0\r\nHost: other\r\n\r\nGET /next")),
            chunked + "2\r\nab\r\n0\r\n\r\n");
}

TEST(HttpFraming, ABodySurvivesAnySplit) {
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& sizes) {
    std::string request = "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    long total = 0;
    for (const uint8_t size : sizes) {
      if (size == 0) continue;
      request += Cat(ToHex(Cat(static_cast<char>(size))), "\r\n", std::string(size, '#'), "\r\n");
      total += size;
    }
    const std::string once = Must(Reframe(request + "0\r\n\r\n", *rc::gen::inRange(1UL, 300UL)));
    RC_ASSERT(std::count(once.begin(), once.end(), '#') == total);
    RC_ASSERT(Must(Reframe(once)) == once);
  }));
}

TEST(Opening, FindsTheNameInARealHelloHoweverItIsCut) {
  const std::string hello = TlsHelloFor("API.example.test");
  EXPECT_EQ(ClassifyOpening(hello).server_name, "api.example.test");
  std::string one_byte_records;
  for (const char byte : hello.substr(5)) one_byte_records += "\x16\x03\x01\x00\x01"s + byte;
  EXPECT_EQ(ClassifyOpening(one_byte_records).server_name, "api.example.test");
  for (size_t size = 0; size < hello.size(); ++size) {
    ASSERT_EQ(ClassifyOpening(hello.substr(0, size)).kind, Opening::Kind::kIncomplete) << size;
  }
  EXPECT_EQ(ClassifyOpening(TlsHelloFor("a.test/b")).kind, Opening::Kind::kMalformed);
  for (const char* request : {"GET /", "PROPFIND /", "OPTIONS * HTTP/1", "\r\nGET http:"}) {
    EXPECT_EQ(ClassifyOpening(request).kind, Opening::Kind::kHttp) << request;
  }
  for (const char* other : {"GET key\r\n", "PRI * HTTP/2.0", "ruok"}) {
    EXPECT_EQ(ClassifyOpening(other).kind, Opening::Kind::kOther) << other;
  }
}

TEST(Socks, ReadsWholeMessagesOnly) {
  std::string input = "\5\1\0\3\6A.test\1"s;
  EXPECT_FALSE(TakeSocksRequest(input));
  input += "\xbbrest";
  EXPECT_EQ(Must(TakeSocksRequest(input).value()).ToString(), "a.test:443");
  EXPECT_EQ(input, "rest");
  for (std::string refused : {"\5\3\0\1\1\2\3\4\0\x35"s, "\5\1\0\3\3a\0b\0\x50"s}) {
    EXPECT_FALSE(TakeSocksRequest(refused).value());
  }
}

TEST(Dns, ALabelCannotHideADot) {
  const auto query = [](const std::string& name) {
    return ParseDnsQuery("id\1\0\0\1\0\0\0\0\0\0"s + name + "\0\0\1\0\1"s);
  };
  EXPECT_EQ(query("\1X\4test").value().name, "x.test");
  EXPECT_FALSE(query("\6x.test"));
  EXPECT_FALSE(query("\xc0\x0c"));
}

class Substitution : public ::testing::Test {
 protected:
  Substitution() {
    secret.set_placeholder("FAKE");
    secret.set_value("real");
    secret.mutable_binding()->add_hosts("a.test:443");
    secret.mutable_binding()->add_headers("authorization");
  }

  std::string Sent(const HttpHeader& header, const char* method = "GET", const char* path = "/v1") {
    HttpHead request{.method = method, .target = path, .headers = {header}};
    return InsertSecret(secret, route, request) ? request.headers[0].value : "refused";
  }

  v1::BrokeredSecret secret;
  Route route{{"a.test", 443}, true};
};

TEST_F(Substitution, OnlyInTheNamedHeaderForTheBoundHostOverTls) {
  EXPECT_EQ(Sent({"AUTHORIZATION", "FAKE"}), "real");
  EXPECT_EQ(Sent({"Authorization", "Bearer FAKE"}), "Bearer real");
  EXPECT_EQ(Sent({"Authorization", EncodeBasic("me:FAKE")}), "Basic bWU6cmVhbA==");
  EXPECT_EQ(Sent({"Authorization", EncodeBasic("FAKE:")}), "Basic cmVhbDo=");
  EXPECT_EQ(Sent({"Authorization", "Echo FAKE"}), "Echo FAKE");
  EXPECT_EQ(Sent({"User-Agent", "FAKE"}), "FAKE");
  EXPECT_EQ(Sent({"Authorization", "FAKE"}, "TRACE"), "refused");
  for (const Route& other : {Route{{"a.test", 443}, false}, Route{{"a.test", 8443}, true},
                             Route{{"b.test", 443}, true}}) {
    route = other;
    EXPECT_EQ(Sent({"Authorization", "FAKE"}), "FAKE");
  }
}

TEST_F(Substitution, AStarStandsForANameAndNotForNothing) {
  secret.mutable_binding()->add_paths("/builds/*");
  EXPECT_EQ(Sent({"Authorization", "FAKE"}, "DELETE", "/builds/7"), "real");
  for (const char* path : {"/builds/", "/builds//keys", "/builds/%2fkeys"}) {
    EXPECT_EQ(Sent({"Authorization", "FAKE"}, "DELETE", path), "refused") << path;
  }
}

TEST_F(Substitution, MethodsAndPathsLimitIt) {
  secret.mutable_binding()->add_methods("GET");
  secret.mutable_binding()->add_paths("/v1");
  const HttpHeader header{"Authorization", "FAKE"};
  EXPECT_EQ(Sent(header, "GET", "/v1/models?x=../"), "real");
  EXPECT_EQ(Sent(header, "DELETE"), "refused");
  for (const char* path : {"/v10", "/v1/../admin", "/v1/%2E%2e/admin", "/v1/..;/x", "//v1"}) {
    EXPECT_EQ(Sent(header, "GET", path), "refused") << path;
  }
}

}  // namespace
}  // namespace safehouse::test
