#pragma once

namespace safehouse {

// Closes each descriptor from `first` up that /dev/fd lists, so the time that it takes does not
// grow with `ulimit -n`. Without that folder, it tries every number.
void CloseListedDescriptorsFrom(int first);

}  // namespace safehouse
