// Every action, with every kind of guarded file as each of its operands.
#include "sandbox/guard/file_operation.h"

#include "lib/base/strings.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

using enum FileAction;

// The columns of the tables.
const Strings kPaths{"/p/plain",
                     "/p/.env",
                     "/p/readonly",
                     "/elsewhere",
                     "/p/.git/HEAD",
                     "/p/.git/config",
                     "/p/.git/config.worktree",
                     "/p/.git/commondir",
                     "/p/.git/hooks/x",
                     "/p/sub/.git/config",
                     "/p/.git/refs/heads/config"};
constexpr const char* kSafe = "[user]\nname = x\n";
constexpr const char* kUnsafe = "[core]\npager = evil\n";

v1::Policy ProjectPolicy() {
  v1::Policy policy;
  policy.set_home("/home");
  policy.set_workdir("/p");
  const auto add = [&](v1::FileRule::Effect effect, uint32_t access, std::string_view path) {
    return &(*policy.add_files() =
                 MakeRule(effect, access, path, layer::kWorkdir, MakeOrigin("test")));
  };
  add(v1::FileRule::ALLOW, kGrantWrite, "/p");
  add(v1::FileRule::ALLOW, kGrantWrite, "/home/.cache/tool");
  add(v1::FileRule::DENY, kDenyAll, "/p/.env");
  add(v1::FileRule::DENY, kDenyWrite, "/p/readonly");
  add(v1::FileRule::DENY, kDenyWrite, "/p/.git/hooks");
  add(v1::FileRule::DENY, kDenyAll, "/p/infra/keys");
  return policy;
}

class FileOperations : public ::testing::Test {
 protected:
  // '.' goes on, 'r' is refused by a rule, 'g' by the guard on git, and 'x' gets EXDEV.
  char Decide(const FileOperation& operation) const {
    const FileVerdict verdict = DecideFileOperation(evaluator_, operation, "");
    EXPECT_EQ(verdict.denial.has_value(), verdict.error == EACCES);
    if (!verdict.denial) return verdict.error == 0 ? '.' : verdict.error == EXDEV ? 'x' : '?';
    return verdict.denial->rule().ends_with("(builtin:git)") ? 'g' : 'r';
  }

  // Puts each of kPaths in the place of the operand whose path is empty.
  std::string Row(const FileOperation& pattern) const {
    std::string row;
    for (const std::string& path : kPaths) {
      FileOperation operation = pattern;
      (operation.file.path.empty() ? operation.file : operation.destination).path = path;
      row += Decide(operation);
    }
    return row;
  }

  const v1::Policy policy_ = ProjectPolicy();
  const Evaluator evaluator_{policy_};
};

const Operand kEach{"", S_IFREG};
const Operand kFile{"/p/file", S_IFREG};
const Operand kLinkToSomewhere{"/p/link", S_IFLNK};
const Operand kFolder{"/p/folder", S_IFDIR};

TEST_F(FileOperations, WithOneOperand) {
  const std::vector<std::pair<FileOperation, std::string>> table{
      {{kRead, kEach}, ".r.r......."},
      {{kExecute, kEach}, ".r.r......."},
      {{kOpenToWrite, kEach}, ".rrr.gg.rg."},
      {{kCreate, kEach}, ".rrr.gg.rg."},
      {{kCreate, {"", S_IFDIR}}, ".rrr....r.."},
      {{kCreate, {"", S_IFIFO}}, ".rrr.gggrg."},
      {{kCreate, {"", S_IFLNK}, {}, "target"}, ".rrrggggrgg"},
      {{kWrite, kEach}, ".....ggg.g."},
      {{kWrite, kEach, {}, kUnsafe}, ".....ggg.g."},
      {{kTruncate, kEach}, ".rrr.gggrg."},
      {{kChangeMetadata, kEach}, ".rrr....r.."},
      {{kDelete, kEach}, ".rrr....r.."}};
  for (size_t i = 0; i < table.size(); ++i) EXPECT_EQ(Row(table[i].first), table[i].second) << i;
}

TEST_F(FileOperations, AsTheSource) {
  const std::vector<std::pair<FileOperation, std::string>> table{
      {{kLink, kEach, kFile}, ".rxr.xxxxx."},
      {{kRename, kEach, kFile}, ".rrr....r.."},
      {{kExchange, kEach, kFile}, ".rrr.gggrg."},
      {{kExchange, kEach, kFile, kSafe}, ".rrr.gggrg."},
      {{kExchange, kEach, kLinkToSomewhere}, ".rrrggggrgg"},
      {{kExchange, kEach, kFolder}, ".rrrggggrgg"},
      {{kMoveWithFolder, kEach, kFile}, ".rrr....r.."}};
  for (size_t i = 0; i < table.size(); ++i) EXPECT_EQ(Row(table[i].first), table[i].second) << i;
}

TEST_F(FileOperations, AsTheDestination) {
  const std::vector<std::pair<FileOperation, std::string>> table{
      {{kLink, kFile, kEach}, ".rrr.xxxrx."},
      {{kLink, kLinkToSomewhere, kEach}, ".rrrggggrgg"},
      {{kRename, kFile, kEach}, ".rrr.gggrg."},
      {{kRename, kFile, kEach, kSafe}, ".rrr...gr.."},
      {{kRename, kFile, kEach, kUnsafe}, ".rrr.gggrg."},
      {{kRename, kFile, kEach, kUnsafe, kUnsafe}, ".rrr...gr.."},
      {{kRename, kLinkToSomewhere, kEach}, ".rrrggggrgg"},
      {{kRename, kFolder, kEach}, ".rrrggggrgg"},
      {{kExchange, kFile, kEach}, ".rrr.gggrg."},
      {{kExchange, kFile, kEach, kSafe}, ".rrr.gggrg."},
      {{kExchange, kLinkToSomewhere, kEach}, ".rrrggggrgg"},
      {{kExchange, kFolder, kEach}, ".rrrggggrgg"},
      {{kMoveWithFolder, kFile, kEach}, ".rrrxxxxrxx"}};
  for (size_t i = 0; i < table.size(); ++i) EXPECT_EQ(Row(table[i].first), table[i].second) << i;
}

TEST_F(FileOperations, NamesThatLeadToARule) {
  EXPECT_EQ(Decide({kCreate, {"/p/infra", S_IFDIR}}), '.');
  EXPECT_EQ(Decide({kCreate, {"/p/infra", S_IFLNK}}), 'r');
  EXPECT_EQ(Decide({kRename, kLinkToSomewhere, {"/p/infra"}}), 'r');
  EXPECT_EQ(Decide({kRename, kFolder, {"/p/infra"}}), 'x');
  EXPECT_EQ(Decide({kExchange, {"/p/infra", S_IFDIR}, kFolder}), 'x');
  EXPECT_EQ(Decide({kCreate, {"/home/.cache", S_IFDIR}}), '.');
  EXPECT_EQ(Decide({kCreate, {"/home/.cache", S_IFREG}}), 'r');
  EXPECT_EQ(Decide({kCreate, {"/home/.cache/tool", S_IFLNK}}), 'r');
}

TEST_F(FileOperations, WhatGitItselfDoes) {
  EXPECT_EQ(Decide({kCreate, {"/p/.git/tAbCdEf", S_IFLNK}, {}, "testing"}), '.');
  EXPECT_EQ(Decide({kWrite, {"/p/.git/worktrees/a/commondir"}, {}, "../..\n"}), '.');
  EXPECT_EQ(Decide({kWrite, {"/p/.git/worktrees/a/commondir"}, {}, "../../..\n"}), 'g');
  EXPECT_EQ(Decide({kCreate, {"/p/sub/.git", S_IFDIR}}), '.');
  EXPECT_EQ(Decide({kRename, kFolder, {"/p/sub/.git"}}), 'g');
  EXPECT_EQ(Decide({kMoveWithFolder, {"/p/a/.git/config", S_IFREG}, {"/p/b/.git/config"}}), '.');
}

}  // namespace
}  // namespace safehouse::test
