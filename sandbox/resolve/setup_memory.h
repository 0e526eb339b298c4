#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

// Changes whenever the file does, or another takes its place.
std::string FileIdentity(const struct stat& status);

// What earlier launches learnt about the user's set-up: a list of strings for each subject, in one
// file that no session can reach. A file that is damaged or of another version counts as empty.
class SetupMemory {
 public:
  explicit SetupMemory(std::string_view state_directory);

  // Empty if nothing is known. No string may be empty or hold a null byte.
  const Strings& Recall(const std::string& subject);
  void Remember(const std::string& subject, Strings facts);

  // Writes only after a change. A failure costs the next launch some time, and nothing else.
  void Save() const;

 private:
  struct Record {
    Strings facts;
    bool used = false;
  };
  Record& RecordOf(const std::string& subject);
  void Load();

  std::string file_;
  std::map<std::string, Record> records_;
  size_t loaded_bytes_ = 0;
  bool loaded_ = false;
  bool changed_ = false;
};

}  // namespace safehouse
