// Hints to the system about the host's memory. None changes what it holds.
#pragma once

#include <cstddef>

namespace fusecl {

/// Asks for huge pages under a large block that is yet to be written, which spares it thousands of page faults.
void prefer_huge_pages(void* block, size_t bytes);

/// Gives freed memory back to the system, which the C library would keep for later.
void release_freed_memory();

}  // namespace fusecl
