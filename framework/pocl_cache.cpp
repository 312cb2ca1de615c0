#include "framework/pocl_cache.h"

#include <algorithm>
#include <map>
#include <random>
#include <sstream>
#include <vector>

#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl {
namespace {

namespace fs = std::filesystem;

/// Some file systems round times to this.
constexpr std::chrono::seconds kTimeStep{2};
/// A program has two: one under its identity, and one under its mark.
constexpr size_t kMostRecords = 4096;

/// As PoCL chooses it.
fs::path pocl_cache_folder() {
  if (fs::path own = path_from_environment("POCL_CACHE_DIR"); !own.empty()) return own;
  return (user_cache_folder().empty() ? "/tmp" : user_cache_folder()) / "pocl" / "kcache";
}

/// Empty if it cannot be read.
std::string contents_of(const fs::path& path) {
  try {
    return std::string(map_file(path).text());
  } catch (const Error&) {
    return {};
  }
}

bool try_to_write(const fs::path& path, std::string_view text) {
  try {
    create_folder(path.parent_path(), Readers::owner);
    write_file(path, text, Readers::owner);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// What lies `depth` levels below `folder`, or above that and is no folder. Other processes may be changing it.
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

size_t checksum_of(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

std::string kernel_name(uint64_t salt) {
  return fmt::format("fusecl_entry_{:016x}", salt);
}

bool has_mark(const fs::path& folder, uint64_t salt) {
  return contents_of(folder / "program.bc").find(kernel_name(salt)) != std::string::npos;
}

fs::file_time_type last_use(const fs::path& folder) {
  std::error_code missing;
  return fs::last_write_time(folder / "last_accessed", missing);
}

/// An entry as a record names it.
struct Named {
  uint64_t salt = 0;
  fs::path folder;

  explicit Named(const std::string& record) { std::istringstream(record) >> salt >> folder; }
};

/// Past `kMostRecords`, deletes the quarter that has gone unused for longest. Only a folder that holds its record's
/// mark is fusecl's to delete.
void drop_old_entries(const fs::path& cache, const fs::path& records) {
  const std::vector<fs::path> all = listing(records, 1);
  if (all.size() <= kMostRecords) return;
  std::multimap<fs::file_time_type, fs::path> by_age;
  std::error_code ignored;
  for (const fs::path& record : all) {
    const fs::file_time_type written = fs::last_write_time(record, ignored);
    by_age.emplace(std::max(written, last_use(cache / Named(contents_of(record)).folder)), record);
  }
  for (auto oldest = by_age.begin(); by_age.size() > kMostRecords / 4 * 3; oldest = by_age.erase(oldest)) {
    const Named entry(contents_of(oldest->second));
    const bool is_an_entry = entry.folder.is_relative() && std::ranges::count(entry.folder, "..") == 0 &&
                             std::ranges::distance(entry.folder) == 2;
    if (is_an_entry && has_mark(cache / entry.folder, entry.salt)) fs::remove_all(cache / entry.folder, ignored);
    fs::remove(oldest->second, ignored);
  }
}

}  // namespace

PoclCacheEntry::PoclCacheEntry(std::string_view identity)
    : start_(fs::file_time_type::clock::now() - kTimeStep),
      cache_(pocl_cache_folder()),
      record_(cache_ / "fusecl-1" / fmt::format("{:016x}", checksum_of(identity))),
      recorded_(contents_of(record_)) {
  const Named entry(recorded_);
  salt_ = entry.salt;
  folder_ = entry.folder;
  add_new_files();
  if (text() == recorded_) return;

  folder_.clear();
  checksums_.clear();
  recorded_.clear();
  // A mark that no record keeps would make every start a cold one.
  std::random_device random;
  salt_ = try_to_write(record_, recorded_) ? std::uniform_int_distribution<uint64_t>()(random) : 0;
  drop_old_entries(cache_, record_.parent_path());
}

std::string PoclCacheEntry::mark() const {
  return fmt::format("\n__kernel void {}(void) {{}}\n", kernel_name(salt_));
}

bool PoclCacheEntry::was_just_used(const fs::path& folder) const {
  return last_use(folder) >= start_;
}

void PoclCacheEntry::locate() {
  // Another build of PoCL, or other settings, give the same source another entry.
  if (!folder_.empty() && was_just_used(cache_ / folder_)) return;
  folder_.clear();
  checksums_.clear();
  for (const fs::path& folder : listing(cache_, 2)) {
    if (was_just_used(folder) && has_mark(folder, salt_)) {
      folder_ = folder.lexically_relative(cache_);
      // Another process may replace the first record, and this one then leads to the entry when it is old.
      try_to_write(record_.parent_path() / kernel_name(salt_), text());
      return;
    }
  }
}

void PoclCacheEntry::record() {
  const std::scoped_lock lock(mutex_);
  add_new_files();
  if (std::string now = text(); now != recorded_ && try_to_write(record_, now)) recorded_ = std::move(now);
}

void PoclCacheEntry::add_new_files() {
  if (folder_.empty()) return;
  // They are program.bc and KERNEL/GROUP_SIZE/KERNEL.so. A checksum is never taken again, or it would vouch for damage.
  for (const fs::path& file : listing(cache_ / folder_, 3)) {
    const std::string name = file.lexically_relative(cache_ / folder_);
    if ((name.ends_with(".bc") || name.ends_with(".so")) && !checksums_.contains(name))
      checksums_[name] = checksum_of(contents_of(file));
  }
}

std::string PoclCacheEntry::text() const {
  std::string text = fmt::format("{} \"{}\"\n", salt_, folder_.string());
  for (const auto& [name, checksum] : checksums_) text += fmt::format("{:016x} {}\n", checksum, name);
  return text;
}

}  // namespace fusecl
