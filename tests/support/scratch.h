#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace safehouse::test {

// A temporary directory, removed with all in it.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view relative) const;

 private:
  std::string path_;
};

// Makes the parent directories too.
void PutFile(const std::string& path, std::string_view content, mode_t mode = 0644);

std::string SourcePath(std::string_view relative);
std::string BuildPath(std::string_view relative);

}  // namespace safehouse::test
