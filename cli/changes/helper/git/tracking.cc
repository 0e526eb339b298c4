#include "cli/changes/helper/git/tracking.h"

#include "cli/changes/helper/git/update.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "sandbox/guard/git_guard.h"

namespace safehouse::copy {
namespace {

// No key of git's lacks a dot. This one holds a digest of the settings that are not recorded.
constexpr const char* kOtherSettings = "other";

using Settings = std::map<std::string, std::string>;

bool IsTracking(const GitSetting& setting) {
  const std::string kind = Cat(setting.section, ".", setting.name);
  return !setting.subsection.empty() &&
         Contains(Split("branch.remote,branch.merge,remote.url,remote.fetch", ','), kind);
}

// Several values of one key are joined by newlines.
Settings TrackingSettings(const GitConfig& config) {
  Settings settings;
  std::string others;
  for (const GitSetting& setting : config) {
    if (IsTracking(setting)) {
      const auto [known, is_new] = settings.try_emplace(setting.Key(), setting.value);
      if (!is_new) known->second += "\n" + setting.value;
    } else if (setting.Key() != "lfs.repositoryformatversion") {  // git-lfs writes that anew
      others += Cat(setting.Key(), '\0', setting.value, '\0');
    }
  }
  settings[kOtherSettings] = StableDigest(others);
  return settings;
}

Settings OwnSettings(const std::string& common_directory) {
  return TrackingSettings(ReadGitConfig(JoinPath(common_directory, "config")));
}

// The branch or remote that `key` is about.
std::string SubjectOf(const std::string& key) {
  const size_t start = key.find('.') + 1;
  return key.substr(start, key.rfind('.') - start);
}

bool IsSafe(const SettingChange& change) {
  const std::string text = change.key + change.value;
  const std::string subject = SubjectOf(change.key);
  if (change.value.empty() || HasControlCharacter(text) ||
      text.find_first_of("\"\\;#") != std::string::npos) {
    return false;
  }
  // Another refspec could overwrite the user's own branches.
  if (change.key.ends_with(".fetch")) {
    return change.value == Cat("+refs/heads/*:refs/remotes/", subject, "/*");
  }
  const GitSetting setting{change.key.substr(0, change.key.find('.')), subject,
                           change.key.substr(change.key.rfind('.') + 1), change.value};
  return UnsafeGitSettings(v1::Policy(), "", {}, {setting}).empty();
}

void AddUpdate(v1::CopyRefUpdate& update, const std::string& name, const std::string& before,
               const std::string& after) {
  update.set_name(name);
  update.set_before(before);
  update.set_after(after);
}

// The ref of `branch`'s upstream, as the usual refspec names it; empty if it has none.
std::string UpstreamOf(const Settings& settings, const std::string& branch) {
  const std::string section = Cat("branch.", branch.substr(kBranches.size()));
  const std::string merge = TextAt(settings, section + ".merge");
  if (!merge.starts_with(kBranches)) return "";
  return Cat("refs/remotes/", TextAt(settings, section + ".remote"), "/",
             merge.substr(kBranches.size()));
}

Result<> ChangeSetting(const std::string& file, const v1::CopyRefUpdate& setting) {
  const std::string action = Cat("set ", setting.name());
  const auto config = TRY(MakeGit(git_config_open_ondisk, git_config_free, action, file.c_str()));
  const char* key = setting.name().c_str();
  return CheckGit(setting.after().empty()
                      ? git_config_delete_entry(config.get(), key)
                      : git_config_set_string(config.get(), key, setting.after().c_str()),
                  action);
}

}  // namespace

v1::CopyTracking ReadCopiedTracking(const v1::CopyInfo& info,
                                    const v1::CopyRepository& repository) {
  v1::CopyTracking tracking;
  const Result<Tree> common = OpenCounterpart(info, repository.common_directory());
  if (!common) return tracking;
  const Result<GitConfig> config = common->Read("config", kMebibyte).and_then(ParseGitConfig);
  if (!config) return tracking;
  const Settings settings = TrackingSettings(*config);
  StoreRefs(settings, *tracking.mutable_settings());
  Strings upstreams;
  for (const auto& [key, value] : settings) {
    if (key.ends_with(".merge")) {
      upstreams.push_back(UpstreamOf(settings, Cat(kBranches, SubjectOf(key))));
    }
  }
  StoreRefs(ReadNamedRefs(*common, upstreams), *tracking.mutable_refs());
  return tracking;
}

IncomingTracking FindTrackingChanges(const v1::CopyInfo& info,
                                     const v1::CopyRepository& repository) {
  IncomingTracking tracking;
  if (repository.tracking().settings().empty()) return tracking;
  tracking.theirs = ReadCopiedTracking(info, repository);
  tracking.has_moved_refs =
      LoadRefs(tracking.theirs.refs()) != LoadRefs(repository.tracking().refs());
  const Settings start = LoadRefs(repository.tracking().settings());
  for (const v1::CopyRef& setting : tracking.theirs.settings()) {
    const bool is_changed = TextAt(start, setting.name()) != setting.value();
    if (setting.name() == kOtherSettings) {
      tracking.has_other_changes = is_changed;
    } else if (is_changed) {
      tracking.settings.push_back({setting.name(), setting.value()});
    }
  }
  return tracking;
}

void PlanTracking(git_repository* combined, const v1::CopyRepository& repository,
                  const Refs& theirs, const Refs& result, IncomingTracking& tracking,
                  v1::CopyRepositoryUpdate& update) {
  const Settings start = LoadRefs(repository.tracking().settings());
  const Settings ours = OwnSettings(repository.common_directory());
  Settings next = ours;
  const Settings wanted = LoadRefs(tracking.theirs.settings());
  // Backwards, so that a remote's URL comes before all that depends on it.
  for (auto change = tracking.settings.rbegin(); change != tracking.settings.rend(); ++change) {
    const std::string subject = SubjectOf(change->key);
    const std::string current = TextAt(ours, change->key);
    const bool is_remote = change->key.starts_with("remote.");
    const std::string remote =
        is_remote ? subject : TextAt(wanted, Cat("branch.", subject, ".remote"));
    const std::string url = Cat("remote.", remote, ".url");
    const std::string branch = Cat(kBranches, subject);
    if (current == change->value) continue;
    if (!IsSafe(*change)) {
      change->obstacle = "it is not known to be safe";
    } else if (is_remote && ours.contains(url)) {
      change->obstacle = "you have a remote of that name";
    } else if (remote != "." && !next.contains(url) && change->key != url) {
      change->obstacle = "you have no such remote";
    } else if (current != TextAt(start, change->key) || Contains(current, '\n')) {
      change->obstacle = "you have changed it since";
    } else if (!is_remote && !result.contains(branch)) {
      change->obstacle = "you have no such branch";
    } else {
      AddUpdate(*update.add_settings(), change->key, current, change->value);
      next[change->key] = change->value;
    }
  }
  // A session could make up what a remote holds. So this only ever says that commits which are on
  // the user's branch anyway have been pushed.
  const Refs pushed = LoadRefs(tracking.theirs.refs());
  const Refs pushed_at_start = LoadRefs(repository.tracking().refs());
  Refs planned;
  for (const auto& [branch, tip] : theirs) {
    const std::string name = branch.starts_with(kBranches) ? UpstreamOf(next, branch) : "";
    const std::string value = TextAt(pushed, name);
    const std::string current = TextAt(result, name);
    const std::string own_tip = TextAt(result, branch);
    if (value.empty() || value == current || value == TextAt(pushed_at_start, name) ||
        (value != own_tip && Descends(combined, own_tip, value) != true)) {
      continue;
    }
    if ((current == TextAt(pushed_at_start, name) || Descends(combined, value, current) == true) &&
        planned.emplace(name, value).second) {
      AddUpdate(*update.add_tracking_refs(), name, current, value);
    }
  }
}

void SettleTracking(const IncomingTracking& tracking, v1::CopyRepository& repository) {
  if (tracking.theirs.settings().empty()) return;
  v1::CopyTracking& next = *repository.mutable_tracking();
  Settings settings = LoadRefs(next.settings());
  for (const SettingChange& change : tracking.settings) {
    if (change.obstacle.empty()) settings[change.key] = change.value;
  }
  StoreRefs(settings, *next.mutable_settings());
  *next.mutable_refs() = tracking.theirs.refs();
}

Strings UpdateTracking(const v1::CopyRepositoryUpdate& update, const std::string& message) {
  Strings warnings;
  const auto note = [&](const Result<>& done) {
    if (!done) warnings.push_back(done.error().cause);
  };
  const Settings current = OwnSettings(update.common_directory());
  for (const v1::CopyRefUpdate& setting : update.settings()) {
    if (TextAt(current, setting.name()) != setting.before()) continue;
    note(ChangeSetting(JoinPath(update.common_directory(), "config"), setting));
  }
  for (const v1::CopyRefUpdate& ref : update.tracking_refs()) {
    v1::CopyRepositoryUpdate single;
    single.set_git_directory(update.git_directory());
    single.set_common_directory(update.common_directory());
    *single.add_refs() = ref;
    note(UpdateRepository(single, message).map([](const Strings& /*left_alone*/) {}));
  }
  return warnings;
}

}  // namespace safehouse::copy
