#include "daemon/approvals/grants/toml_edit.h"
#include "lib/base/paths.h"
#include "lib/compiler/reader.h"
#include "lib/policy/policy_entry.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// The literal part of everything that `path` stands for.
Strings LiteralsOf(const PathTemplate& path) {
  v1::CompileRequest facts;
  facts.set_home("/h");
  facts.set_workdir("/h/p");
  (*facts.mutable_variables())["UID"] = "1000";
  (*facts.mutable_variables())["A"] = "/v/";
  Strings literals;
  for (const PathTemplate::Choice& choice : path.choices) {
    const std::string_view start = StartOf(choice, facts);
    for (const PathTemplate::Tail& tail : choice.tails) {
      if (!start.empty()) literals.push_back(LiteralPath(start, tail, facts).value());
      REQUIRE(!Contains(Split(PatternOf(tail, facts), '/'), ".."));
    }
  }
  return literals;
}

// The evaluator compares paths as text, so a rule that is not normal would match nothing.
FUZZ_CHECK(PathTemplate) {
  (void)ParseRelativePattern(bytes);
  for (const std::string& path : LiteralsOf(ParsePathTemplate(bytes).value_or(PathTemplate()))) {
    REQUIRE(path == NormalizePath(path));
  }
}

// A grant that is saved is read back as that one path.
FUZZ_CHECK(SavedPath) {
  const std::string path = NormalizePath(bytes.substr(0, 1000), "/h/p");
  const auto entry = PolicyEntryFor(path, "/h", "/h/p");
  if (!entry) return;
  const PolicyFile file =
      ReadPolicy("a.toml", Cat("files.read=[", TomlString(*entry), "]")).value();
  REQUIRE(file.statements.size() == 1 && LiteralsOf(file.statements[0].path) == Strings{path});
}

FUZZ_CHECK(AddedEntry) {
  const auto edited = AddListEntry(bytes, {"files", "read", "/added"});
  const auto before = ReadPolicy("a.toml", bytes);
  if (!edited || !before || *edited == bytes) return;
  REQUIRE(ReadPolicy("a.toml", *edited).value().statements.size() == before->statements.size() + 1);
}

}  // namespace
}  // namespace safehouse
