#pragma once

#include <cstddef>

namespace safehouse {

// Has the kernel supply the next `bytes` of heap in one call, which costs a fraction of a page
// fault for each page. For a program that is about to use them, and whose start is waited for.
void PrepareHeap(size_t bytes);

}  // namespace safehouse
