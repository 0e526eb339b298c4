#include "tests/e2e/docs/manual.h"

#include "lib/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

Strings TextsBetween(std::string_view text, std::string_view open, char close) {
  Strings found;
  for (size_t start = 0; (start = text.find(open)) != std::string_view::npos;) {
    text.remove_prefix(start + open.size());
    const size_t end = text.find(close);
    if (end == std::string_view::npos) break;
    found.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return found;
}

std::string AnchorOf(std::string_view heading) {
  std::string anchor;
  for (const char c : ToLower(Trim(heading.substr(heading.find(' '))))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_') anchor += c;
    if (c == ' ') anchor += '-';
  }
  return anchor;
}

}  // namespace

Strings PagePaths() {
  Strings paths{"README.md", "CONTRIBUTING.md", "SECURITY.md"};
  for (const DirectoryEntry& entry : Must(ListDirectory(SourcePath("docs")))) {
    if (entry.name.ends_with(".md")) paths.push_back("docs/" + entry.name);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

Page ReadPage(const std::string& path) {
  Page page;
  const std::string text = Must(ReadFile(SourcePath(path)));
  std::string prose;
  bool fenced = false;
  size_t number = 0;
  for (const std::string_view line : SplitLines(text)) {
    ++number;
    if (Trim(line).starts_with("```")) {
      fenced = !fenced;
      if (fenced) page.blocks.push_back({std::string(Trim(line).substr(3)), "", number});
    } else if (fenced) {
      page.blocks.back().text += Cat(line, "\n");
    } else {
      if (line.starts_with('#') && Contains(line, ' ')) page.anchors.push_back(AnchorOf(line));
      prose += Cat(Trim(line), " ");
    }
  }
  page.spans = TextsBetween(prose, "`", '`');
  page.links = TextsBetween(prose, "](", ')');
  return page;
}

std::vector<Example> ExamplesIn(const CodeBlock& block) {
  std::vector<Example> examples;
  const bool has_prompts = block.language == "console";
  if (!has_prompts && block.language != "sh") return examples;
  for (const std::string& line : SplitList(block.text, '\n')) {
    const std::string_view code = Trim(std::string_view(line).substr(0, (" " + line).find(" # ")));
    if (!examples.empty() && examples.back().command.ends_with('\\')) {
      examples.back().command.pop_back();
      examples.back().command += code;
    } else if (has_prompts && !line.starts_with("$ ")) {
      examples.at(examples.size() - 1).output.push_back(line);
    } else if (!code.empty()) {
      examples.push_back({std::string(code.substr(has_prompts ? 2 : 0)), {}});
    }
  }
  return examples;
}

}  // namespace safehouse::test
