#include "cli/changes/helper/create.h"

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/git/library.h"
#include "cli/changes/helper/git/tracking.h"
#include "cli/changes/helper/journal.h"
#include "cli/changes/helper/overlay.h"
#include "cli/changes/helper/survey.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

// File times advance in ticks, and a write in the tick of the copying would look like no write.
Result<> WaitForNextTick(const Copy& copy) {
  const UniqueFd probe = TRY(OpenFile(std::string(ParentOf(copy.info.project().copy())), O_RDONLY));
  const auto touch = [&]() -> Result<int64_t> {
    if (futimens(probe.get(), nullptr) != 0) return FailWithErrno("cannot write", copy.directory);
    return ChangedNanos(TRY(StatusOf(probe.get())));
  };
  const int64_t first = TRY(touch());
  while (TRY(touch()) == first) usleep(500);
  return {};
}

Result<> RecordSession(Copy& copy, const NewSession& session) {
  copy.info.add_sessions(session.id);
  copy.info.mutable_command()->Assign(session.command.begin(), session.command.end());
  copy.info.set_used_micros(NowMicros());
  TRY(WaitForNextTick(copy));
  TRY(OpenFile(copy.Path("launched"), O_WRONLY | O_CREAT));
  TRY(WriteMessage(copy.Path("policy"), session.policy));
  return WriteMessage(copy.Path("info"), copy.info);
}

std::optional<v1::CopyRepository> DescribeRepository(const std::string& project,
                                                     const std::string& worktree) {
  const auto opened = OpenRepository(ChildPath(project, worktree));
  if (!opened) return std::nullopt;
  const auto own = RealPath(git_repository_path(opened->get()));
  const auto common = RealPath(git_repository_commondir(opened->get()));
  if (!own || !common) return std::nullopt;
  v1::CopyRepository repository;
  repository.set_worktree(worktree);
  repository.set_git_directory(*own);
  repository.set_common_directory(*common);
  return repository;
}

Result<> CopySharedGit(Copy& copy, const std::string& work, const std::string& shared,
                       const Evaluator& evaluator, const Progress& progress) {
  if (shared.empty()) return {};
  if (IsWithin(copy.project(), shared)) {
    return Fail(Cat("cannot copy a worktree that lies inside its git directory, ", shared),
                "move it elsewhere with `git worktree move`");
  }
  v1::CopyRoot& root = *copy.info.mutable_shared_git();
  root.set_original(shared);
  root.set_copy(JoinPath(work, "git"));
  const Tree source = TRY(Tree::Open(shared));
  Survey survey = TRY(SurveyTree(source, evaluator, {copy.directory, work}));
  v1::CopyBaseline unused;
  return TakeSnapshot({source, survey, root.copy(), "", evaluator, nullptr, progress}, unused);
}

// Gives the copy an overlay, if there is something to carry and the session can mount one.
Result<> PlanOverlay(Copy& copy, const std::string& work, const NewSession& session,
                     Survey& survey) {
  if (!session.can_mount_overlay || !ChooseCarried(survey)) return {};
  const std::string trial = JoinPath(work, "trial");
  TRY(MakeDirectories(trial));
  const bool works = session.can_mount_overlay(trial);
  TRY(RemoveTree(trial));
  if (!works) {
    for (Folder& folder : survey.folders) folder.is_carried = folder.holds_carried = false;
    return {};
  }
  v1::CopyOverlay& overlay = *copy.info.mutable_overlay();
  overlay.set_lower(JoinPath(TRY(RealPath(copy.directory)), "lower"));
  overlay.set_scratch(JoinPath(work, "overlay"));
  return MakeDirectories(overlay.scratch());
}

Result<> PointAtCopiedGit(const Copy& copy) {
  const v1::CopyRoot& shared = copy.info.shared_git();
  const auto repository = DescribeRepository(copy.project(), "");
  if (shared.original().empty() || !repository ||
      !IsWithin(repository->git_directory(), shared.original())) {
    return {};
  }
  const std::string_view inner = RelativeTo(repository->git_directory(), shared.original());
  return WriteFileAtomically(JoinPath(copy.info.project().copy(), ".git"),
                             Cat("gitdir: ", ChildPath(shared.copy(), inner), "\n"), 0644);
}

void RecordRepositories(const Copy& copy, v1::CopyBaseline& baseline) {
  Strings recorded;
  for (const v1::CopyEntry& entry : baseline.entries()) {
    if (entry.path() != ".git" && !entry.path().ends_with("/.git")) continue;
    auto repository = DescribeRepository(copy.project(), DirectoryPart(entry.path()));
    if (!repository || Contains(recorded, repository->common_directory())) continue;
    const Result<Refs> refs = ReadCopiedRefs(copy.info, *repository);
    if (!refs) continue;
    StoreRefs(*refs, *repository->mutable_refs());
    *repository->mutable_tracking() = ReadCopiedTracking(copy.info, *repository);
    recorded.push_back(repository->common_directory());
    *baseline.add_repositories() = std::move(*repository);
  }
}

Result<> Populate(const Store& store, Copy& copy, const NewSession& session,
                  const Progress& progress) {
  TRY(MakeDirectories(JoinPath(store.WorkPath(copy.id), "tree")));
  const std::string work = TRY(RealPath(store.WorkPath(copy.id)));
  v1::CopyRoot& project = *copy.info.mutable_project();
  project.set_original(session.policy.workdir());
  project.set_copy(JoinPath(work, Cat("tree/", BaseName(project.original()))));
  copy.info.set_created_micros(NowMicros());

  const Evaluator evaluator(session.policy);
  Contents contents(TRY(OpenFile(copy.Path("contents"), O_RDWR | O_CREAT)));
  v1::CopyBaseline baseline;
  const Strings own{TRY(RealPath(store.directory())), work};
  const Tree source = TRY(Tree::Open(project.original()));
  Survey survey = TRY(SurveyTree(source, evaluator, own));
  TRY(PlanOverlay(copy, work, session, survey));
  const std::string& lower = copy.info.overlay().lower();
  TRY(TakeSnapshot({source, survey, project.copy(), lower, evaluator, &contents, progress},
                   baseline));
  TRY(CopySharedGit(copy, work, session.shared_git, evaluator, progress));
  if (session.runs_in_place) TRY(PointAtCopiedGit(copy));
  RecordRepositories(copy, baseline);
  TRY(MakeDirectories(copy.HistoryPath(0)));
  TRY(WriteMessage(JoinPath(copy.HistoryPath(0), "baseline"), baseline));
  return RecordSession(copy, session);
}

}  // namespace

Result<LockedCopy> CreateCopy(const Store& store, const NewSession& session,
                              const Progress& progress) {
  if (session.policy.workdir().size() <= 1) {
    return Fail("--copy needs a project to copy", "run it in the project, or pass --workdir DIR");
  }
  Copy copy{session.id, JoinPath(store.directory(), session.id), {}};
  UniqueFd lock = TRY(store.Reserve(copy));
  Result<> made = Populate(store, copy, session, progress);
  if (made) return LockedCopy{std::move(copy), std::move(lock)};
  (void)store.Remove(copy);
  if (made.error().system_code == ENOSPC || made.error().system_code == EDQUOT) {
    made.error().fix = "free some space; `safehouse changes list` shows the copies that take some";
  }
  return Failure(made.error());
}

Result<LockedCopy> ResumeCopy(const Store& store, std::string_view name,
                              const NewSession& session) {
  Copy copy = TRY(store.Find(name, session.policy.workdir()));
  if (copy.project() != session.policy.workdir()) {
    return Fail(Cat("copy ", copy.id, " is of ", copy.project()), "resume it from that directory");
  }
  UniqueFd lock = TRY(copy.Lock());
  TRY(ReadMessage(copy.Path("info"), copy.info));
  TRY(Recover(store, copy));
  if (session.shared_git != copy.info.shared_git().original()) {
    return Fail(Cat("the project's git directory has moved since copy ", copy.id, " was made"),
                "apply or discard that copy, and start a new one");
  }
  if (copy.info.has_overlay()) {
    // A volatile mount leaves a mark there that forbids the next.
    TRY(RemoveTree(copy.info.overlay().scratch()));
    TRY(MakeDirectories(copy.info.overlay().scratch()));
  }
  TRY(RecordSession(copy, session));
  return LockedCopy{std::move(copy), std::move(lock)};
}

}  // namespace safehouse::copy
