#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "lib/base/heap.h"

namespace safehouse {

void PrepareHeap(size_t bytes) {
  constexpr int kKeptBytes = 8 << 20;
  constexpr int kPopulateWrite = 23;  // since Linux 5.14; before that, the call just fails
  if (bytes > kKeptBytes / 4) bytes = kKeptBytes / 4;
  // One heap for all threads, which gives nothing back for a while.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  char* const block = static_cast<char*>(malloc(bytes));
  if (block == nullptr) return;
  const auto page = static_cast<uintptr_t>(getpagesize());
  madvise(block - reinterpret_cast<uintptr_t>(block) % page, bytes, kPopulateWrite);
  free(block);
}

void PrepareHugeHeap() {
  constexpr uintptr_t kHugePage = 2 << 20;
  PrepareHeap(0);
  // Never touched or freed, so that later blocks start at the page.
  static void* const volatile kPadding = malloc(2 * kHugePage);
  const uintptr_t gap = kHugePage - reinterpret_cast<uintptr_t>(kPadding) % kHugePage;
  madvise(static_cast<char*>(kPadding) + gap, kHugePage, MADV_HUGEPAGE);
  [[maybe_unused]] static void* const volatile kKept = realloc(kPadding, gap);
}

}  // namespace safehouse
