// Where tuning results are kept: in a file that the user names, or else in the cache folder.
#pragma once

#include "framework/tuning/table.h"

namespace fusecl::tuning {

/// Has `target` use the results in `file`, which must be a tuning file. With an empty path it uses those stored for its
/// device and driver, and a store that is missing or damaged has none.
void use_results(kernels::Target& target, const std::filesystem::path& file);

/// Merges `results` into `file`, or into the store for an empty path, and returns the path. The store keeps only its
/// newest entries. Throws `InvalidError` if it cannot, or if `file` holds anything but tuning results.
std::filesystem::path save_results(const Table& results, const std::filesystem::path& file);

}  // namespace fusecl::tuning
