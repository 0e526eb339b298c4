#pragma once

#include <string_view>

namespace safehouse {

// Puts what a command has done into the audit log. It is done by then, so a failure only warns.
void RecordAction(std::string_view action, std::string_view subject, std::string_view detail);

}  // namespace safehouse
