#pragma once

#include <rapidcheck.h>

#include <functional>
#include <string>
#include <string_view>

namespace safehouse::test {

// A script of file operations under the current directory. Many of them fail, in the same way
// wherever they run. Links lead nowhere.
std::string RandomOperations(int count, std::string_view odd_mode = "550");

// A property whose cases are too slow to shrink.
void CheckCases(int count, const std::function<void()>& property);

}  // namespace safehouse::test
