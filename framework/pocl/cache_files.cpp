#include "framework/pocl/cache_files.h"

#include <sstream>

#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::pocl {

namespace fs = std::filesystem;

fs::path cache_folder() {
  if (fs::path own = path_from_environment("POCL_CACHE_DIR"); !own.empty()) return own;
  return (user_cache_folder().empty() ? "/tmp" : user_cache_folder()) / "pocl" / "kcache";
}

std::string contents_of(const fs::path& path) {
  try {
    return std::string(map_file(path).text());
  } catch (const Error&) {
    return {};
  }
}

std::vector<fs::path> listing(const fs::path& folder, int depth) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::vector<fs::path> inner =
        depth > 1 && entry->is_directory(error) ? listing(entry->path(), depth - 1) : std::vector{entry->path()};
    paths.insert(paths.end(), inner.begin(), inner.end());
  }
  return paths;
}

std::string marking_kernel(uint64_t salt) {
  return fmt::format("fusecl_entry_{:016x}", salt);
}

bool has_mark(const fs::path& entry, uint64_t salt) {
  return contents_of(entry / "program.bc").find(marking_kernel(salt)) != std::string::npos;
}

fs::file_time_type last_use(const fs::path& entry) {
  std::error_code missing;
  return fs::last_write_time(entry / "last_accessed", missing);
}

RecordedEntry::RecordedEntry(const std::string& record) {
  std::istringstream(record) >> salt >> folder;
}

}  // namespace fusecl::pocl
