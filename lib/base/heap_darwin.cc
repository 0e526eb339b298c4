#include "lib/base/heap.h"

namespace safehouse {

// The system's allocator does not say where its next pages will be.
void PrepareHeap(size_t /*bytes*/) {}
void PrepareHugeHeap() {}

}  // namespace safehouse
