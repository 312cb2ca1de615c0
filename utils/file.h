// Reading and writing whole files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace fusecl {

/// A file's contents, read-only and aligned to a page. They stay valid while any copy of `owner` lives.
struct MappedFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  std::string_view text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

/// Throws `InvalidError`, naming the file and the cause, if it is missing, unreadable, empty or not a regular file.
MappedFile map_file(const std::filesystem::path& path);

/// If `owner` is a `MappedFile`'s, takes the file's pages out of this process's memory. Reading brings them back.
void release_pages(const std::shared_ptr<const void>& owner);

/// Who may open a new file or folder.
enum class Readers : uint8_t { as_umask_allows, owner };

/// Creates or replaces a file in an existing folder. Readers see the old file or the whole new one, even with
/// several writers. One that is replaced keeps its permissions, unless `readers` is `owner`. Throws `InvalidError`,
/// naming the file and the cause.
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes,
                Readers readers = Readers::as_umask_allows);
void write_file(const std::filesystem::path& path, std::string_view text, Readers readers = Readers::as_umask_allows);
/// The same for `header` and then `bytes`, without a copy that joins them.
void write_file(const std::filesystem::path& path, std::string_view header, std::span<const std::byte> bytes);

/// Creates a folder and its parents, unless it exists. Throws `InvalidError`, naming the folder and the cause.
void create_folder(const std::filesystem::path& path, Readers readers = Readers::as_umask_allows);

/// The value of an environment variable, or an empty path.
std::filesystem::path path_from_environment(const char* name);
/// `$XDG_CACHE_HOME`, else `~/.cache`, else an empty path.
std::filesystem::path user_cache_folder();

/// Waits until no other thread or process holds the lock on a folder, and holds it while the result lives. Throws
/// `InvalidError`, naming the folder and the cause.
std::shared_ptr<void> lock_folder(const std::filesystem::path& path);

}  // namespace fusecl
