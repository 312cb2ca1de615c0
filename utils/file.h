// Reading and writing whole files.
#pragma once

#include <cstddef>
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

/// Creates or replaces a file in an existing folder. Readers see the old file or the whole new one, even with
/// several writers. Throws `InvalidError`, naming the file and the cause.
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);
void write_file(const std::filesystem::path& path, std::string_view text);

/// Creates a folder and its parents, unless it exists. Throws `InvalidError`, naming the folder and the cause.
void create_folder(const std::filesystem::path& path);

}  // namespace fusecl
