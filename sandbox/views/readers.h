#pragma once

#include "sandbox/views/view.h"

// One reader for each format. `text` has no byte-order mark, and its lines end in LF.
namespace safehouse::views {

inline constexpr size_t kNowhere = std::string_view::npos;
inline constexpr size_t kMaxDepth = 64;

using View = std::optional<std::string>;

View ViewDotenv(std::string_view text, const ViewOptions& options);
View ViewIni(std::string_view text, bool is_git, const ViewOptions& options);
View ViewYaml(std::string_view text, const ViewOptions& options);
View ViewJsonOrToml(std::string_view text, bool is_toml, const ViewOptions& options);
View ViewXml(std::string_view text, const ViewOptions& options);

// Takes a line off `text`. A quote that follows `name=`, or a backslash at the end, joins it with
// the next. If a quote is never closed, the rest of the text is dropped.
std::string_view TakeStatement(std::string_view& text);

// `value` up to a comment, which starts with one of `marks` outside quotes.
std::string_view WithoutComment(std::string_view value, std::string_view marks);

std::string_view Unquoted(std::string_view value);

// Each value is judged by all the keys above it, so a file with too many or too long ones gets no
// view.
bool IsKeyPathTooLong(const Strings& keys);

}  // namespace safehouse::views
