#include "frontends/cli/folder_listing.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace fusecl::cli {
namespace {

namespace fs = std::filesystem;

/// macOS archives and Synology's servers keep files named like the pictures in folders of their own.
bool is_clutter(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

/// `closed` holds the folders above this one too, to which a link could lead back.
void add_files(const fs::path& root, const fs::path& name, std::vector<fs::path> closed,
               std::vector<ListedFile>& files) {
  const fs::path& folder = closed.emplace_back(root / name);
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator(); next.increment(error)) {
    if (!is_clutter(next->path().filename())) entries.push_back(*next);
  }
  if (error) files.push_back({name, fmt::format("cannot list {}: {}", folder.string(), error.message())});

  std::ranges::sort(entries,
                    [](const auto& a, const auto& b) { return strverscmp(a.path().c_str(), b.path().c_str()) < 0; });
  for (const fs::directory_entry& entry : entries) {
    const auto is_this = [&](const fs::path& other) { return fs::equivalent(entry, other, error); };
    if (!entry.is_directory(error)) {
      files.push_back({name / entry.path().filename()});
    } else if (std::ranges::none_of(closed, is_this)) {
      add_files(root, name / entry.path().filename(), closed, files);
    }
  }
}

}  // namespace

bool ListedFile::is_named_as_picture() const {
  constexpr std::array kExtensions{".png",  ".jpg",  ".jpeg", ".jpe",  ".jfif", ".bmp", ".gif",  ".pnm", ".ppm", ".pgm",
                                   ".webp", ".heic", ".heif", ".avif", ".jxl",  ".tif", ".tiff", ".jp2", ".dng"};
  const fs::path extension = name.extension();
  return std::ranges::any_of(kExtensions, [&](const char* known) { return strcasecmp(extension.c_str(), known) == 0; });
}

std::vector<ListedFile> list_folder(const fs::path& folder, const std::vector<fs::path>& left_out) {
  std::vector<ListedFile> files;
  add_files(folder, {}, left_out, files);
  return files;
}

}  // namespace fusecl::cli
