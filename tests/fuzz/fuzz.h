#pragma once

#include <string>
#include <string_view>

#include "lib/base/strings.h"

// Defines a check, whose body sees the input as `bytes`. A target is a folder of checks, and gives
// every input to each of them.
#define FUZZ_CHECK(name)                                                          \
  static void Check##name(std::string_view);                                      \
  static const bool kRegistered##name = ::safehouse::fuzz::Register(Check##name); \
  static void Check##name(std::string_view bytes)

#define REQUIRE(...) \
  ((__VA_ARGS__) ? void() : ::safehouse::fuzz::Abort(__FILE__, __LINE__, #__VA_ARGS__))

namespace safehouse::fuzz {

bool Register(void (*check)(std::string_view));
void RunChecks(std::string_view bytes);
[[noreturn]] void Abort(const char* file, int line, const char* condition);

// A folder of this process's own, for the parsers that take a path. Removed at exit.
const std::string& ScratchFolder();

// Replaces the file `name` in it, and returns its path.
std::string WriteScratch(std::string_view name, std::string_view bytes);

// For checks that look up the paths in their input. True if none starts at the root, and together
// they climb no more than two folders.
bool StaysNearby(std::string_view text);

}  // namespace safehouse::fuzz
