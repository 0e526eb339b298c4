#include "sandbox/resolve/setup_memory.h"

#include <cstdio>

#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"

namespace safehouse {
namespace {

// The file is this mark, the records and the mark again, with a null byte after each string. A
// record is its subject, its facts and an empty string.
constexpr std::string_view kSetupMemoryMark = "safehouse-setup 1";
// Past this size, what the present launch did not ask about is dropped.
constexpr size_t kCrowdedMemoryBytes = 65536;

}  // namespace

std::string FileIdentity(const struct stat& status) {
  return Cat(status.st_ino, ".", status.st_size, ".", ChangeTimeMicros(status));
}

SetupMemory::SetupMemory(std::string_view state_directory)
    : file_(JoinPath(state_directory, "projects-v1/setup")) {}

void SetupMemory::Load() {
  loaded_ = true;
  const std::string bytes = ReadFile(file_, 4 * kMebibyte).value_or("");
  const std::vector<std::string_view> strings = Split(bytes, '\0');
  if (strings.size() < 2 || strings[0] != kSetupMemoryMark || strings.back() != strings[0]) return;
  loaded_bytes_ = bytes.size();
  Record* record = nullptr;
  for (size_t i = 1; i + 1 < strings.size(); ++i) {
    if (strings[i].empty()) {
      record = nullptr;
    } else if (record == nullptr) {
      record = &records_[std::string(strings[i])];
    } else {
      record->facts.emplace_back(strings[i]);
    }
  }
}

SetupMemory::Record& SetupMemory::RecordOf(const std::string& subject) {
  if (!loaded_) Load();
  Record& record = records_[subject];
  record.used = true;
  return record;
}

const Strings& SetupMemory::Recall(const std::string& subject) { return RecordOf(subject).facts; }

void SetupMemory::Remember(const std::string& subject, Strings facts) {
  Record& record = RecordOf(subject);
  changed_ = changed_ || record.facts != facts;
  record.facts = std::move(facts);
}

void SetupMemory::Save() const {
  if (!changed_) return;
  std::string bytes = Cat(kSetupMemoryMark, '\0');
  for (const auto& [subject, record] : records_) {
    if (record.facts.empty() || (!record.used && loaded_bytes_ > kCrowdedMemoryBytes)) continue;
    bytes.append(subject).push_back('\0');
    for (const std::string& fact : record.facts) bytes.append(fact).push_back('\0');
    bytes.push_back('\0');
  }
  bytes += kSetupMemoryMark;
  // A launch should not wait for the disk. After a crash the closing mark is missing.
  const std::string temporary = Cat(file_, ".", RandomHex(4));
  if (!MakeDirectories(std::string(ParentOf(file_)))) return;
  const Result<UniqueFd> file = OpenFile(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (!file || !WriteAll(file->get(), bytes) || rename(temporary.c_str(), file_.c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

}  // namespace safehouse
