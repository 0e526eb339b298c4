#include "lib/compiler/reader.h"

#include <rapidcheck.h>

#include "lib/base/json.h"
#include "lib/base/process.h"
#include "lib/compiler/project_versions.h"
#include "lib/policy/guarantees.h"
#include "tests/support/scratch.h"
#include "tests/unit/lib/compiler/compiled.h"

namespace safehouse::test {
namespace {

constexpr const char* kEveryTable = R"(enable = ["docker"]
require = ["network-allowlist"]  # a comment with a " and a [

[files]
read = ["~/src/lib", { path = ["~/a", "~/b/"], why = "Both", for = "npm" }]
deny = ["./**/*.{p12,pem}", { path = "./data", except = ["public"] }]

[network]
mode = "allowlist"
allow = ["API.example.com.", "*.example.org", { host = "git.example.com:22", private = true }]
hosts = { "api.example.test" = "127.0.0.1" }

[env]
set = { CI = "1" }

[darwin]
allow = [{ operation = "mach-lookup", filter = "global-name", values = ["com.example.*"] }]
)";

std::string ReadError(const std::string& text) { return ErrorOf(ReadPolicy("p.toml", text)); }

std::string Repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Reader, SaysWhereAndHowToFix) {
  const std::vector<std::array<const char*, 3>> cases{
      {"\n[files]\nraed = []", "p.toml:3: unknown key `raed` in [files]", "did you mean `read`?"},
      {"[file]", "p.toml:1: unknown key `file`", "did you mean `files`?"},
      {"read = []", "unknown key `read`", "under [files]"},
      {"[files]\nenable = []", "p.toml:2", "above the first [heading]"},
      {"[linux]\nallow = []", "unknown key `allow` in [linux]", ""},
      {"[locked]", "unknown key `locked`", ""},
      {"files.deny = './x'", "`deny` takes a list, not a string", "deny = [\"./x\"]"},
      {"files.deny = [\n1]", "p.toml:2: `deny` takes a string, not an integer", ""},
      {"files.deny = ['secrets']", "must start with ./, ~/ or /", "\"./secrets\""},
      {"files.deny = ['**/*.pem']", "must start with", "\"./**/*.pem\""},
      {"files.deny = ['~ann/x']", "must start with", "~/NAME"},
      {"files.deny = ['$HOME/x']", "needs braces", "${NAME}"},
      {"files.deny = ['./x ']", "ends with a space", ""},
      {"files.deny = ['./{a, b}']", "space after a comma", "{a,b}"},
      {"files.deny = ['./**.pem']", "must stand alone", "**/*.pem"},
      {"files.deny = ['./*/../x']", "`..` cannot be part of a pattern", ""},
      {"files.deny = ['./{a']", "no partner", ""},
      {"files.deny = ['./${X}']", "may only start a path", ""},
      {"files.deny = ['${X}*']", "cannot be part of a pattern", ""},
      {"files.deny = ['']", "a path is empty", ""},
      {"files.deny = [\"./a\\u001bb\"]", "control character", ""},
      {"files.deny = [{ paht = './x' }]", "unknown key `paht`", "`path`"},
      {"files.deny = [{ path = './x', except = ['**'] }]", "does not name a part", ""},
      {"files.deny = ['./x'", "p.toml:1", "correct the TOML"},
      {"network.mode = 'alowlist'", "unknown network mode", "`allowlist`"},
      {"network.allow = ['https://example.com/x']", "p.toml:1", ""},
      {"network.hosts = { a.example = '192.0.2.1' }", "needs quotes", ""},
      {"network.hosts = { 'a.example' = 'b.example' }", "no IP address", ""},
      {"require = ['network-of']", "unknown guarantee", "`network-off`"},
      {"env.pass = ['A,B']", "no variable name", ""},
      {"env.set = { SAFEHOUSE_SESSION = 'x' }", "cannot be set", ""},
      {"commands.allow = ['git push']", "no command", ""},
      {"darwin.allow = [{ operation = 'x) (allow default' }]", "no Seatbelt operation", ""},
      {"darwin.allow = [{ operation = 'file*' }]", "cannot be named here", "[files]"},
      {"\xFF\xFEx", "UTF-16", "UTF-8"},
  };
  for (const auto& [text, cause, fix] : cases) {
    EXPECT_THAT(ReadError(text), ::testing::AllOf(HasSubstr(cause), HasSubstr(fix))) << text;
  }
}

TEST(Reader, ASpaceAfterACommaIsOrdinaryWithoutBraces) {
  EXPECT_EQ(ReadError("files.read = ['~/Smith, J/ notes']"), "");
}

TEST(Reader, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(ReadError(Repeated("#\n", 600'000)), HasSubstr("larger than 1 MiB"));
  EXPECT_THAT(ReadError(Repeated("a.", 400'000) + "a = 1"), HasSubstr("nested too deeply"));
  EXPECT_THAT(ReadError("[" + Repeated("'x,='.", 100'000) + "a]"), HasSubstr("nested too deeply"));
  EXPECT_THAT(ReadError("a = " + Repeated("[", 100'000)), HasSubstr("nested too deeply"));
  EXPECT_THAT(ReadError("files.read = ['/" + Repeated("{a,b}", 40) + "']"), HasSubstr("256 paths"));
  EXPECT_THAT(ReadError("files.read = [" + Repeated("'/" + Repeated("{a,b}", 8) + "',", 50) + "]"),
              HasSubstr("more than 10000 rules"));
  EXPECT_EQ(ReadError("files.read = ['/" + Repeated("a.[", 50) + "'] # " + Repeated("[.", 50)), "");
}

TEST(Reader, LineEndsBlankLinesAndAByteOrderMarkChangeNothing) {
  const auto clean = IdentitiesIn(Must(ReadPolicy("p.toml", kEveryTable)));
  ASSERT_EQ(clean.size(), 14);
  EXPECT_TRUE(rc::check([&] {
    std::string text = *rc::gen::element<std::string>("", "\xEF\xBB\xBF");
    for (const std::string_view line : SplitLines(kEveryTable)) {
      text += Cat(*rc::gen::element<std::string>("", "\t"), line,
                  *rc::gen::element<std::string>("\n", "\r\n", " \r\n\r\n", "\n# note\n"));
    }
    RC_ASSERT(IdentitiesIn(Must(ReadPolicy("p.toml", text))) == clean);
  }));
}

TEST(Reader, ADamagedFileIsReadOrRefusedWithItsPlace) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 10; ++round) {
      std::string text = kEveryTable;
      for (int edits = *rc::gen::inRange(1, 4); edits > 0; --edits) {
        const size_t at = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()));
        text.replace(at, *rc::gen::inRange<size_t>(0, 3), 1,
                     *rc::gen::oneOf(rc::gen::elementOf(std::string("[]{}\"',.=*$/~\n\\")),
                                     rc::gen::arbitrary<char>()));
      }
      const std::string error = Launch().Option(text).Error();
      RC_ASSERT(error.empty() || error.starts_with("/extra.toml:"));
    }
  }));
}

TEST(Reader, EveryRuleIsAbsoluteNormalAndPatternedOnlyByItsAuthor) {
  EXPECT_TRUE(rc::check([] {
    std::string entry = *rc::gen::element<std::string>("/", "~/", "./", "../", "${V}", "${U:-~}");
    const Strings pieces{"a", "/", "..", ".", "*", "/**/", "{a,}", "{/,b}", "${UID}"};
    for (int left = *rc::gen::inRange(0, 7); left > 0; --left) entry += *rc::gen::elementOf(pieces);
    Launch launch;
    (*launch.request.mutable_variables())["V"] =
        *rc::gen::element<std::string>("/", "/v/", "/v//w/..");
    if (!launch.Option(Cat("files.deny = ['", entry, "']")).Error().empty()) return;
    const v1::Policy policy = launch.Policy();
    int found = 0;
    for (const v1::FileRule& rule : policy.files()) {
      if (rule.layer() != layer::kPolicyOptions) continue;
      ++found;
      RC_ASSERT(rule.path() == NormalizePath(rule.path()) && !Contains(rule.path(), '*'));
      RC_ASSERT(RuleTarget(rule) == NormalizePath(RuleTarget(rule)));
    }
    RC_ASSERT(found > 0);
  }));
}

// Reads lines of "SCHEMA<tab>TOML as a JSON string", and prints 1 for each valid one, else 0.
constexpr const char* kValidator = R"(
import json, pathlib, sys, tomllib, jsonschema
folder = pathlib.Path(sys.argv[1])
policy = json.loads((folder / "policy.schema.json").read_text())
team = json.loads((folder / "team.schema.json").read_text().replace("policy.schema.json#", "#"))
team["definitions"].update(policy["definitions"])
for schema in policy, team:
    jsonschema.Draft7Validator.check_schema(schema)
for line in sys.stdin:
    kind, text = line.split("\t")
    validator = jsonschema.Draft7Validator(team if kind == "team" else policy)
    print(int(validator.is_valid(tomllib.loads(json.loads(text)))), end="")
)";

TEST(Schema, AgreesWithTheReaderOnEveryKeyInEveryPlace) {
  const auto probe = CaptureProcess({{"/usr/bin/python3", "-c", "import jsonschema, tomllib"}});
  if (!probe || probe->status != 0) GTEST_SKIP() << "needs the system Python with jsonschema";
  Strings texts{kEveryTable, "files.read = [{ why = 'x' }]", "files.deny = ['bare']",
                "files.read = [{ path = '/x', note = '' }]", "require = ['luck']"};
  for (const GuaranteeInfo& guarantee : kGuarantees) {
    texts.push_back(Cat("require = ['", guarantee.name, "']"));
  }
  for (const KeyInfo& info : AllKeys()) {
    std::string fitting = "[]";
    if (info.key == Key::kNetworkMode) fitting = "'off'";
    if (info.key == Key::kRedactMode) fitting = "'refuse'";
    if (info.key == Key::kRunRepo || info.key == Key::kRunCopy) fitting = "true";
    if (info.name.starts_with("ask.")) fitting = info.key == Key::kAskSeconds ? "600" : "false";
    if (info.key == Key::kUndoEnabled || info.key == Key::kKillOnExit) fitting = "true";
    if (info.key == Key::kUndoSize || info.key == Key::kMemoryLimit) fitting = "'1.5G'";
    if (info.key == Key::kTimeLimit) fitting = "'1h30m'";
    if (info.key == Key::kCaFile) fitting = "'/ca.pem'";
    for (const char* place :
         {"", "linux.", "darwin.", "locked.", "locked.darwin.", "locked.linux.",
          "[[repository]]\nremote = 'a/b'\n", "[[repository]]\nremote = 'a/b'\nlocked."}) {
      for (const std::string& value : Strings{fitting, "{}", "7"}) {
        texts.push_back(Cat(place, info.name, " = ", value));
      }
    }
  }
  std::string input;
  std::string by_reader;
  for (const std::string& text : texts) {
    const std::string team = Cat("name = 'a'\nversion = 1\n", text);
    input += Cat("policy\t", JsonString(text), "\nteam\t", JsonString(team), "\n");
    by_reader += Cat(int{ReadPolicy("p", text).has_value()},
                     int{ReadTeamSet({{"team.toml", team}}).has_value()});
  }
  const ProcessOutput judged = Must(CaptureProcess(
      {{"/usr/bin/python3", "-c", kValidator, SourcePath("policies/schema")}}, {input, 120}));
  ASSERT_EQ(judged.out.size(), by_reader.size()) << judged.err;
  for (size_t at = 0; at < by_reader.size(); ++at) {
    EXPECT_EQ(judged.out[at], by_reader[at])
        << (at % 2 == 0 ? "policy: " : "team: ") << texts[at / 2];
  }
}

}  // namespace
}  // namespace safehouse::test
