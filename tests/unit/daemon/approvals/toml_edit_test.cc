#include "daemon/approvals/grants/toml_edit.h"

#include <rapidcheck.h>

#include "lib/base/strings.h"
#include "lib/policy/policy_entry.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

std::string WithRead(std::string_view text, const std::string& value = "~/n") {
  return Must(AddListEntry(text, {"files", "read", value}));
}

TEST(TomlEdit, PutsTheEntryWhereAPersonWould) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "[files]\nread = [\"~/n\"]\n"},
      {"# only a comment", "# only a comment\n\n[files]\nread = [\"~/n\"]\n"},
      {"[files]", "[files]\nread = [\"~/n\"]\n"},
      {"[files] # mine\ndeny = []\n", "[files] # mine\nread = [\"~/n\"]\ndeny = []\n"},
      {"[files]\nread = []", "[files]\nread = [\"~/n\"]"},
      {"[files]\nread = ['é]#', ] # x\n", "[files]\nread = ['é]#', \"~/n\", ] # x\n"},
      {"[files]\nread = [\n    'a' # why, ]\n]\n",
       "[files]\nread = [\n    'a', # why, ]\n    \"~/n\",\n]\n"},
      {"[files]\nread = [ # none\n]\n", "[files]\nread = [ # none\n  \"~/n\",\n]\n"},
      {"[files]\nread = [{ path = 'a' }]\n", "[files]\nread = [{ path = 'a' }, \"~/n\"]\n"},
      {"files = { deny = [] }\n", "files = { read = [\"~/n\"], deny = [] }\n"},
      {"files.deny = []\n[env]\n", "files.read = [\"~/n\"]\nfiles.deny = []\n[env]\n"},
      {"[linux.files]\nread = []\n", "[linux.files]\nread = []\n\n[files]\nread = [\"~/n\"]\n"},
      {"[files.x]\n", "[files.x]\n\n[files]\nread = [\"~/n\"]\n"},
      {"\xEF\xBB\xBF[files]\r\nread = [\r\n\t'a',\r\n]\r\n",
       "\xEF\xBB\xBF[files]\r\nread = [\r\n\t'a',\r\n\t\"~/n\",\r\n]\r\n"},
      {"[files]\nread = ['~/n']\n", "[files]\nread = ['~/n']\n"},
  };
  for (const auto& [before, after] : cases) EXPECT_EQ(WithRead(before), after);
  for (const char* wrong : {"[files", "files = 1", "[files]\nread = 'a'"}) {
    EXPECT_THAT(ErrorOf(AddListEntry(wrong, {"files", "read", "~/n"})), HasSubstr("under [files]"));
  }
}

TEST(TomlEdit, OnlyInsertsWhateverTheLayout) {
  EXPECT_TRUE(rc::check([] {
    const auto gap = [] {
      return *rc::gen::element<std::string>("", " ", "\n", "\r\n\t", " # é],\n");
    };
    std::string text = *rc::gen::element<std::string>("[files]\nread=[", "files.read = [",
                                                      "[\"files\"] #\n'read' = [");
    for (int items = *rc::gen::inRange(0, 4); items > 0; --items) {
      text += gap() +
              *rc::gen::element<std::string>("'é'", "\"]\\\"\"", "'''a\nb'''", "{ path = ['#'] }");
      text += gap() + (items > 1 || *rc::gen::arbitrary<bool>() ? "," : "");
    }
    text += gap() + "]" + gap();
    const std::string value =
        "~/" + *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a\"\\']#, ")));
    const std::string edited = WithRead(text, value);
    size_t kept = 0;
    for (const char byte : edited) kept += kept < text.size() && text[kept] == byte;
    RC_ASSERT(kept == text.size());
    RC_ASSERT(edited.find(TomlString(value)) != std::string::npos);
    RC_ASSERT(WithRead(edited, value) == edited);
  }));
}

TEST(PolicyEntry, IsLiteralOrRefused) {
  EXPECT_EQ(Must(PolicyEntryFor("/h/p/a", "/h", "/h/p")), "./a");
  EXPECT_EQ(Must(PolicyEntryFor("/h/a [1]", "/h", "/h/p")), "~/a [1]");
  EXPECT_EQ(Must(PolicyEntryFor("/h/a", "/h", "/h")), "~/a");
  EXPECT_EQ(Must(PolicyEntryFor("/h*/a", "/h*", "")), "~/a");
  for (const char* path : {"/h/*", "/h/{a,.ssh}", "/h/${X}", "/h/a\nb", "/h/\xff", "/h/a "}) {
    EXPECT_THAT(ErrorOf(PolicyEntryFor(path, "/h", "")), HasSubstr("literally"));
  }
}

}  // namespace
}  // namespace safehouse::test
