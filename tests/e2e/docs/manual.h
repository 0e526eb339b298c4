#pragma once

#include <string>
#include <vector>

#include "lib/base/strings.h"

// The README and the pages under docs/, as far as a test can check them.
namespace safehouse::test {

struct CodeBlock {
  std::string language;
  std::string text;
  size_t line = 0;
};

struct Page {
  std::vector<CodeBlock> blocks;
  Strings spans;    // inline code
  Strings links;    // their targets
  Strings anchors;  // of its headings, as GitHub spells them
};

// Relative to the source tree.
Strings PagePaths();
Page ReadPage(const std::string& path);

struct Example {
  std::string command;  // one line, without its comment
  Strings output;       // what a `console` block shows after it
};

// Empty unless the block is `sh` or `console`.
std::vector<Example> ExamplesIn(const CodeBlock& block);

}  // namespace safehouse::test
