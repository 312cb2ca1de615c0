// Keeps PoCL away from damaged files in its cache, which it would load unchecked and crash on.
//
// A program carries a random mark, and so has an entry in that cache to itself. A record beside the entries holds the
// mark and a checksum of each of the entry's files. If they differ, the program gets a new mark, for which PoCL has no
// entry.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

namespace fusecl::pocl {

/// One program's entry. It throws no `Error`: where it cannot keep a record, the entry goes unchecked.
class CacheEntry {
 public:
  /// Checks the files. `identity` tells the program from all others.
  explicit CacheEntry(std::string_view identity);

  /// What the program's source must end in.
  std::string mark() const;
  /// Finds the entry, after the program has been built.
  void locate();
  /// Records the files that are new. A kernel's first launch adds one, and costs the next process a build until then.
  void record();

 private:
  /// By the file's path within the entry.
  using Checksums = std::map<std::string, size_t>;

  bool was_just_used(const std::filesystem::path& folder) const;
  void add_new_files();
  std::string text() const;

  std::filesystem::file_time_type start_;
  std::filesystem::path cache_;
  std::filesystem::path record_;
  uint64_t salt_ = 0;
  /// Within `cache_`, and empty if it is not known.
  std::filesystem::path folder_;

  std::mutex mutex_;
  Checksums checksums_;
  std::string recorded_;
};

}  // namespace fusecl::pocl
