#pragma once

#include <cstddef>

namespace safehouse {

// Has the kernel supply the next `bytes` of heap in one call, which costs a fraction of a page
// fault for each page. For a program that is about to use them, and whose start is waited for.
void PrepareHeap(size_t bytes);

// Puts the next 2 MiB of heap on one huge page where the kernel offers that, which is cheaper
// still. For a program that will soon exec, since it holds all of that page.
void PrepareHugeHeap();

}  // namespace safehouse
