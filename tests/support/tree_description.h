#pragma once

#include <map>
#include <string>

namespace safehouse::test {

// Each path under `root` with its mode and its bytes or target. Git directories are left out.
using TreeDescription = std::map<std::string, std::string>;
TreeDescription DescribeTree(const std::string& root);

inline const std::string kCommitAll = "git add -A; git commit -qm ";
inline const std::string kSmallRepository =
    "git init -q; seq 20 > numbers; echo one > other; echo build/ > .gitignore; " + kCommitAll +
    "first\n";

}  // namespace safehouse::test
