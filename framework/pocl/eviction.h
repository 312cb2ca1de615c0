// Bounds the number of fusecl's entries in PoCL's cache, which PoCL itself lets grow for ever.
#pragma once

#include <filesystem>

namespace fusecl::pocl {

/// If the folder `records` holds too many, deletes the quarter that has gone unused for longest, with their entries in
/// `cache`. Only an entry that holds its record's mark is fusecl's to delete.
void drop_old_entries(const std::filesystem::path& cache, const std::filesystem::path& records);

}  // namespace fusecl::pocl
