#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

// Defines libFuzzer's entry point, whose body sees the input as `bytes`.
#define FUZZ_TARGET(bytes)                                                  \
  static void FuzzOne(std::string_view);                                    \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    FuzzOne({reinterpret_cast<const char*>(data), size});                   \
    return 0;                                                               \
  }                                                                         \
  static void FuzzOne(std::string_view(bytes))

inline void Require(bool holds) {
  if (!holds) std::abort();
}
