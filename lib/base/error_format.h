#pragma once

namespace safehouse {

// Set under --json. PrintError then writes one object, with `error` and `fix`.
inline bool errors_are_json = false;

}  // namespace safehouse
