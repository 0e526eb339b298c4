#include "lib/base/result.h"

#include <system_error>

namespace safehouse {

Failure Fail(std::string cause, std::string fix) {
  return Failure(Error{std::move(cause), std::move(fix), 0});
}

Failure FailWithCode(int code, std::string_view action, std::string fix) {
  return Failure(
      Error{Cat(action, ": ", std::generic_category().message(code)), std::move(fix), code});
}

Failure FailWithErrno(std::string_view action, std::string_view subject, std::string_view fix) {
  const int code = errno;
  return FailWithCode(code, Cat(action, subject.empty() ? "" : " ", subject), std::string(fix));
}

}  // namespace safehouse
