// The files in a folder of pictures.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fusecl::cli {

struct ListedFile {
  /// From the listed folder on.
  std::filesystem::path name;
  /// Set for a folder that cannot be listed.
  std::string error{};

  /// Whether its name says that it is a picture, even of a format that fusecl does not read.
  bool is_named_as_picture() const;
};

/// The files in `folder` and below it, with 2.jpg before 10.jpg. Links are followed, except around a loop. What is
/// hidden, what an archiver or a file server has added, and the folders `left_out` are not listed.
std::vector<ListedFile> list_folder(const std::filesystem::path& folder,
                                    const std::vector<std::filesystem::path>& left_out);

}  // namespace fusecl::cli
