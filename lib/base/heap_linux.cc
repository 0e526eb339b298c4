#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "lib/base/heap.h"

namespace safehouse {

void PrepareHeap(size_t bytes) {
  constexpr int kKeptBytes = 4 << 20;
  constexpr int kPopulateWrite = 23;  // since Linux 5.14; before that, the call just fails
  if (bytes > kKeptBytes / 2) bytes = kKeptBytes / 2;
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

}  // namespace safehouse
