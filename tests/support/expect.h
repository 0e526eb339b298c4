#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "lib/base/result.h"

namespace safehouse::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The value of `result`; an error ends the test.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().cause);
  return TakeValue(result);
}

// The cause and fix of an expected failure; empty for a success.
template <typename T>
std::string ErrorOf(const Result<T>& result) {
  return result ? "" : result.error().cause + "\n" + result.error().fix;
}

}  // namespace safehouse::test
