#pragma once

namespace safehouse {

// Has all threads allocate from one heap, since each further heap holds memory of its own.
void UseOneHeap();

// Gives the kernel back what a burst of work has left free inside the heap.
void ReleaseFreeHeap();

// Puts the next 2 MiB of heap on one huge page where the kernel offers that, which is cheaper than
// a fault for each page. For a program that will soon exec, since it holds all of that page.
void PrepareHugeHeap();

}  // namespace safehouse
