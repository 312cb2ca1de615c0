// Reading PoCL's cache, which other processes may be changing. Nothing here throws an `Error`.
//
//     AB/CDEF.../program.bc, last_accessed   an entry of PoCL's
//     fusecl-1/NAME                          a record of fusecl's (see cache_entry.h)
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fusecl::pocl {

/// As PoCL chooses it.
std::filesystem::path cache_folder();
/// Empty if it cannot be read.
std::string contents_of(const std::filesystem::path& path);
/// What lies `depth` levels below `folder`, or above that and is no folder.
std::vector<std::filesystem::path> listing(const std::filesystem::path& folder, int depth);

/// The name of the empty kernel that marks a program.
std::string marking_kernel(uint64_t salt);
bool has_mark(const std::filesystem::path& entry, uint64_t salt);
std::filesystem::file_time_type last_use(const std::filesystem::path& entry);

/// The entry that the first line of a record names.
struct RecordedEntry {
  uint64_t salt = 0;
  /// Within the cache.
  std::filesystem::path folder;

  explicit RecordedEntry(const std::string& record);
};

}  // namespace fusecl::pocl
