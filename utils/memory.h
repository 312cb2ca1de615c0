// Large blocks of the host's memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace fusecl {

/// Unlike a vector, these leave a large block's pages untouched until they are used. They throw `std::bad_alloc`.
std::shared_ptr<std::byte> allocate_bytes(size_t count);
std::shared_ptr<std::byte> allocate_zeros(size_t count);

/// Returns the end of the copy. With GCC 12, `std::ranges::copy` takes constant bytes one by one, at a quarter of the
/// speed.
inline std::byte* copy_bytes(std::span<const std::byte> source, std::byte* target) {
  return std::copy_n(source.data(), source.size(), target);
}

/// Asks for huge pages under a large block that is yet to be written, which spares it thousands of page faults.
void prefer_huge_pages(void* block, size_t bytes);

/// Gives freed memory back to the system, which the C library would keep for later.
void release_freed_memory();

}  // namespace fusecl
