// Large blocks of the host's memory.
#pragma once

#include <cstddef>
#include <memory>

namespace fusecl {

/// Unlike a vector, these leave a large block's pages untouched until they are used. They throw `std::bad_alloc`.
std::shared_ptr<std::byte> allocate_bytes(size_t count);
std::shared_ptr<std::byte> allocate_zeros(size_t count);

/// Asks for huge pages under a large block that is yet to be written, which spares it thousands of page faults.
void prefer_huge_pages(void* block, size_t bytes);

/// Gives freed memory back to the system, which the C library would keep for later.
void release_freed_memory();

}  // namespace fusecl
