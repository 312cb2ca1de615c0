#include "utils/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace fusecl {
namespace {

std::shared_ptr<std::byte> own(void* block, size_t bytes) {
  if (block == nullptr) throw std::bad_alloc();
  prefer_huge_pages(block, bytes);
  return {static_cast<std::byte*>(block), [](std::byte* owned) { std::free(owned); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(size_t count) {
  return own(std::malloc(std::max<size_t>(count, 1)), count);
}

std::shared_ptr<std::byte> allocate_zeros(size_t count) {
  return own(std::calloc(std::max<size_t>(count, 1), 1), count);
}

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr)
    madvise(block, bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace fusecl
