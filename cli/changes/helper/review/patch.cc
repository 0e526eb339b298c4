#include "cli/changes/helper/review/patch.h"

#include <git2/sys/hashsig.h>

#include <map>

#include "cli/changes/helper/git/library.h"

namespace safehouse::copy {
namespace {

constexpr size_t kLargestPatchedFile = 64 * kMebibyte;
// Renames with edits are sought among at most this many pairs of files.
constexpr size_t kMostRenameComparisons = 100'000;
constexpr int kLeastSimilarity = 50;

using MaybeBytes = std::optional<std::string>;

Result<MaybeBytes> OldBytes(const Workspace& workspace, const Change* change) {
  if (change == nullptr) return MaybeBytes("");
  if (IsLink(change->before())) return MaybeBytes(change->before().link_target());
  return workspace.StartingBytes(*change->start, kLargestPatchedFile);
}

Result<MaybeBytes> NewBytes(const Workspace& workspace, const Change* change) {
  if (change == nullptr) return MaybeBytes("");
  if (IsLink(change->after())) return MaybeBytes(change->after().link_target());
  if (change->after().size() > kLargestPatchedFile) return MaybeBytes();
  return MaybeBytes(TRY(workspace.tree.Read(change->path, kLargestPatchedFile)));
}

struct RenameCandidate {
  FilePair* pair;
  std::string blob_id;
  GitPointer<git_hashsig> signature{nullptr, git_hashsig_free};
};

Result<std::vector<RenameCandidate>> Fingerprint(const Workspace& workspace,
                                                 const std::vector<FilePair*>& pairs,
                                                 bool loosely) {
  std::vector<RenameCandidate> candidates;
  for (FilePair* pair : pairs) {
    const MaybeBytes bytes = TRY(pair->from != nullptr ? OldBytes(workspace, pair->from)
                                                       : NewBytes(workspace, pair->to));
    if (!bytes || bytes->empty()) continue;
    RenameCandidate& candidate = candidates.emplace_back(RenameCandidate{pair, BlobIdOf(*bytes)});
    if (!loosely) continue;
    auto signature = MakeGit(git_hashsig_create, git_hashsig_free, "compare", bytes->data(),
                             bytes->size(), GIT_HASHSIG_NORMAL);
    if (signature) candidate.signature = std::move(*signature);
  }
  return candidates;
}

void JoinAsRename(FilePair& deletion, FilePair& addition, int similarity) {
  addition.from = std::exchange(deletion.from, nullptr);
  addition.similarity = similarity;
}

Result<> FindRenames(const Workspace& workspace, std::vector<FilePair>& pairs) {
  std::vector<FilePair*> deletions;
  std::vector<FilePair*> additions;
  for (FilePair& pair : pairs) {
    const Change& change = pair.to != nullptr ? *pair.to : *pair.from;
    if (IsFile(change.before()) && !Exists(change.after())) deletions.push_back(&pair);
    if (IsFile(change.after()) && !Exists(change.before())) additions.push_back(&pair);
  }
  if (deletions.empty() || additions.empty()) return {};
  const bool loosely = deletions.size() * additions.size() <= kMostRenameComparisons;
  const auto sources = TRY(Fingerprint(workspace, deletions, loosely));
  const auto targets = TRY(Fingerprint(workspace, additions, loosely));
  std::multimap<std::string, FilePair*> by_id;
  for (const RenameCandidate& source : sources) by_id.emplace(source.blob_id, source.pair);
  for (const RenameCandidate& target : targets) {
    const auto same = by_id.lower_bound(target.blob_id);
    if (same == by_id.end() || same->first != target.blob_id) continue;
    JoinAsRename(*same->second, *target.pair, 100);
    by_id.erase(same);
  }
  for (const RenameCandidate& target : targets) {
    if (!target.signature || target.pair->from != nullptr) continue;
    FilePair* best = nullptr;
    int best_similarity = kLeastSimilarity - 1;
    for (const RenameCandidate& source : sources) {
      if (!source.signature || source.pair->from == nullptr) continue;
      const int similarity = git_hashsig_compare(source.signature.get(), target.signature.get());
      if (similarity <= best_similarity) continue;
      best = source.pair;
      best_similarity = similarity;
    }
    if (best != nullptr) JoinAsRename(*best, *target.pair, std::min(best_similarity, 99));
  }
  std::erase_if(pairs,
                [](const FilePair& pair) { return pair.from == nullptr && pair.to == nullptr; });
  return {};
}

std::string ModeAndRenameLines(const FilePair& pair) {
  if (pair.from == nullptr) return Cat("new file mode ", GitModeOf(pair.to->after()), "\n");
  if (pair.to == nullptr) return Cat("deleted file mode ", GitModeOf(pair.from->before()), "\n");
  const std::string_view old_mode = GitModeOf(pair.from->before());
  const std::string_view new_mode = GitModeOf(pair.to->after());
  std::string lines;
  if (old_mode != new_mode) lines = Cat("old mode ", old_mode, "\nnew mode ", new_mode, "\n");
  if (!pair.IsRename()) return lines;
  return Cat(lines, "similarity index ", pair.similarity, "%\nrename from ",
             QuoteForPatch(pair.from->path), "\nrename to ", QuoteForPatch(pair.to->path), "\n");
}

}  // namespace

std::string QuoteForPatch(std::string_view path) {
  std::string escaped;
  for (const char byte : path) {
    const unsigned code = static_cast<unsigned char>(byte);
    if (code < 0x20 || code >= 0x7f) {
      escaped += Cat('\\', code >> 6U, (code >> 3U) & 7U, code & 7U);
    } else {
      if (byte == '"' || byte == '\\') escaped += '\\';
      escaped += byte;
    }
  }
  const bool is_plain = escaped.size() == path.size() && !Contains(path, ' ');
  return is_plain ? escaped : Cat('"', escaped, '"');
}

// Compares buffers, with no repository in sight, so no attribute, filter or driver applies.
Result<> AddPatchBody(const std::string& before, const std::string& after, FilePatch& patch) {
  git_diff_options options{};
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  // Left to guess, libgit2 also takes many control characters for a binary, and hides the text.
  patch.is_binary = Contains(std::string_view(before).substr(0, 8000), '\0') ||
                    Contains(std::string_view(after).substr(0, 8000), '\0');
  options.flags =
      GIT_DIFF_SHOW_BINARY | (patch.is_binary ? GIT_DIFF_FORCE_BINARY : GIT_DIFF_FORCE_TEXT);
  const auto made =
      TRY(MakeGit(git_patch_from_buffers, git_patch_free, "compare files", before.data(),
                  before.size(), "f", after.data(), after.size(), "f", &options));
  git_patch_line_stats(nullptr, &patch.insertions, &patch.deletions, made.get());
  git_buf buffer{};
  TRY(CheckGit(git_patch_to_buf(&buffer, made.get()), "compare files"));
  const std::string_view text(buffer.ptr, buffer.size);
  const size_t start = text.find(patch.is_binary ? "\nGIT binary patch\n" : "\n@@ ");
  if (start != std::string_view::npos) patch.body = text.substr(start + 1);
  git_buf_dispose(&buffer);
  if (patch.body.empty()) return Fail("cannot compare files: libgit2 found no difference");
  return {};
}

std::string_view GitModeOf(const Node& node) {
  if (IsLink(node)) return "120000";
  return (node.mode() & S_IXUSR) != 0 ? "100755" : "100644";
}

Result<std::vector<FilePair>> PairFiles(const Workspace& workspace,
                                        const std::vector<const Change*>& changes) {
  std::vector<FilePair> pairs;
  for (const Change* change : changes) {
    const bool had = Exists(change->before()) && !IsDirectory(change->before());
    const bool has = Exists(change->after()) && !IsDirectory(change->after());
    if (had && TypeOf(change->before()) == TypeOf(change->after())) {
      pairs.push_back({change, change});
      continue;
    }
    if (had) pairs.push_back({change, nullptr});
    if (has) pairs.push_back({nullptr, change});
  }
  TRY(FindRenames(workspace, pairs));
  return pairs;
}

Result<FilePatch> MakePatch(const Workspace& workspace, const FilePair& pair) {
  const std::string old_name =
      QuoteForPatch("a/" + (pair.from != nullptr ? pair.from : pair.to)->path);
  const std::string new_name = QuoteForPatch("b/" + pair.path());
  const std::string first_line = Cat("diff --git ", old_name, " ", new_name, "\n");
  const std::string described = ModeAndRenameLines(pair);
  if (pair.similarity == 100 || (pair.to != nullptr && pair.to->has_same_bytes)) {
    return FilePatch{.header = described.empty() ? "" : first_line + described};
  }
  const MaybeBytes before = TRY(OldBytes(workspace, pair.from));
  const MaybeBytes after = TRY(NewBytes(workspace, pair.to));
  if (!before || !after) {
    return FilePatch{.why_missing = "it is over 64 MiB, or its starting bytes were not kept"};
  }
  const std::string none(40, '0');
  FilePatch patch{.header = Cat(first_line, described, "index ",
                                pair.from != nullptr ? BlobIdOf(*before) : none, "..",
                                pair.to != nullptr ? BlobIdOf(*after) : none)};
  if (pair.from != nullptr && pair.to != nullptr &&
      GitModeOf(pair.from->before()) == GitModeOf(pair.to->after())) {
    patch.header += Cat(" ", GitModeOf(pair.to->after()));
  }
  patch.header += '\n';
  if (*before == *after) return patch;
  TRY(AddPatchBody(*before, *after, patch));
  if (patch.is_binary) return patch;
  patch.header += Cat("--- ", pair.from != nullptr ? old_name : "/dev/null", "\n+++ ",
                      pair.to != nullptr ? new_name : "/dev/null", "\n");
  return patch;
}

}  // namespace safehouse::copy
