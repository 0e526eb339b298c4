#include "lib/base/heap.h"

namespace safehouse {

// The system's allocator has no such settings.
void UseOneHeap() {}
void ReleaseFreeHeap() {}
void PrepareHugeHeap() {}

}  // namespace safehouse
