#include "framework/pocl/eviction.h"

#include <algorithm>
#include <map>

#include "framework/pocl/cache_files.h"

namespace fusecl::pocl {

namespace fs = std::filesystem;

void drop_old_entries(const fs::path& cache, const fs::path& records) {
  // A program has two: one under its identity, and one under its mark.
  constexpr size_t kMostRecords = 4096;
  const std::vector<fs::path> all = listing(records, 1);
  if (all.size() <= kMostRecords) return;
  std::multimap<fs::file_time_type, fs::path> by_age;
  std::error_code ignored;
  for (const fs::path& record : all) {
    const fs::file_time_type written = fs::last_write_time(record, ignored);
    by_age.emplace(std::max(written, last_use(cache / RecordedEntry(contents_of(record)).folder)), record);
  }
  for (auto oldest = by_age.begin(); by_age.size() > kMostRecords / 4 * 3; oldest = by_age.erase(oldest)) {
    const RecordedEntry entry(contents_of(oldest->second));
    const bool is_an_entry = entry.folder.is_relative() && std::ranges::count(entry.folder, "..") == 0 &&
                             std::ranges::distance(entry.folder) == 2;
    if (is_an_entry && has_mark(cache / entry.folder, entry.salt)) fs::remove_all(cache / entry.folder, ignored);
    fs::remove(oldest->second, ignored);
  }
}

}  // namespace fusecl::pocl
