#pragma once

#include <fcntl.h>

#include <array>
#include <initializer_list>
#include <random>
#include <string>

#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"

namespace safehouse::exerciser {

// Makes random calls on a few names under the current directory, so that they often collide.
class Exerciser {
 public:
  explicit Exerciser(uint64_t seed) : random_(seed) {}

  // Makes one call, and returns it with its arguments and its result.
  std::string Step();

 private:
  struct Place {
    int directory = AT_FDCWD;
    std::string path;
  };

  // Each of these choices is added to the step's line.
  template <typename T>
  T Noted(T value) {
    line_ += Cat(" ", value);
    return value;
  }
  template <typename T>
  T OneOf(std::initializer_list<T> values) {
    return Noted(values.begin()[Below(values.size())]);
  }
  UniqueFd& Slot();
  Place AnyPlace();
  long Extent();
  mode_t Mode(bool open_to_owner);
  std::array<timespec, 2> Times();

  size_t Below(size_t bound) { return random_() % bound; }
  std::string Name();
  std::string Bytes(size_t size);

  std::string OnNames();
  std::string OnDescriptors();
  std::string InReadOnlyFolder();
  void CloseAll(ino_t inode);
  std::string Open();
  std::string Map(int fd);
  std::string Lock(int fd);
  bool Is(std::string_view call, size_t weight);

  std::mt19937_64 random_;
  std::array<UniqueFd, 6> slots_;
  std::string line_;
  size_t ticket_ = 0;
};

}  // namespace safehouse::exerciser
