#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "lib/base/heap.h"

namespace safehouse {

void UseOneHeap() { mallopt(M_ARENA_MAX, 1); }

void ReleaseFreeHeap() { malloc_trim(0); }

void PrepareHugeHeap() {
  constexpr uintptr_t kHugePage = 2 << 20;
  constexpr int kKeptBytes = 8 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  // Never touched or freed, so that later blocks start at the page.
  static void* const volatile kPadding = malloc(2 * kHugePage);
  const uintptr_t gap = kHugePage - reinterpret_cast<uintptr_t>(kPadding) % kHugePage;
  madvise(static_cast<char*>(kPadding) + gap, kHugePage, MADV_HUGEPAGE);
  [[maybe_unused]] static void* const volatile kKept = realloc(kPadding, gap);
}

}  // namespace safehouse
