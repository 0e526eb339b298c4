#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandbox/warden/session.h"

// What may be written inside a guarded git directory, beyond what the rules say by name. Through
// FUSE this is enforced; the syscall handler applies it too, as an early refusal only.
namespace safehouse {

// Each returns the record of the refusal, or nothing if the step is harmless.
using OptionalDenial = std::optional<v1::Denial>;

// Git itself replaces its configuration whole, by a rename that can be checked.
OptionalDenial CheckWritingInPlace(const Session& session, const std::string& path);

// `content` is about to become the file at `path`, in place of `old`.
OptionalDenial CheckContent(const Session& session, const std::string& path, std::string_view old,
                            std::string_view content);

// True for the link that `git init` makes and removes to see whether links work.
bool IsSymlinkProbe(const std::string& path, std::string_view target);

// A link, or a folder moved in, would bring unchecked content under a checked name.
OptionalDenial CheckAlias(const Session& session, const std::string& path);

}  // namespace safehouse
