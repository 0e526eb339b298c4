#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

#include "lib/base/strings.h"

namespace safehouse {

// A failure as the user will read it: what went wrong, and what to do about it.
struct Error {
  std::string cause;
  std::string fix;
  int system_code = 0;  // errno, when a system call failed
};

template <typename T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

Failure Fail(std::string cause, std::string fix = {});

// "`action`: <text of code>".
Failure FailWithCode(int code, std::string_view action, std::string fix = {});

// "`action` `subject`: <text of errno>". Takes views so that nothing can change errno first.
Failure FailWithErrno(std::string_view action, std::string_view subject = {},
                      std::string_view fix = {});

// Puts `context` and a colon before the cause of a failure.
template <typename T, typename... Pieces>
Result<T> Explained(Result<T> result, const Pieces&... context) {
  if (!result) result.error().cause = Cat(context..., ": ", result.error().cause);
  return result;
}

template <typename T>
T TakeValue(Result<T>& result) {
  return std::move(*result);
}
inline void TakeValue(Result<>& /*result*/) {}

}  // namespace safehouse

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                                     \
  __extension__({                                                                    \
    auto tried_result = (__VA_ARGS__);                                               \
    if (!tried_result) return ::safehouse::Failure(std::move(tried_result.error())); \
    ::safehouse::TakeValue(tried_result);                                            \
  })
