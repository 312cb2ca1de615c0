// fusecl run on a folder of pictures.
#pragma once

#include <fusecl/session.h>

#include "frontends/cli/results.h"

namespace fusecl::cli {

/// Shows each picture's results as they come, unless `as_json`. A file that cannot be read is named, and costs only its
/// own results. The drawing and the outputs of `results` are folders, which get the layout of the pictures' own.
Report run_folder(const FolderWorkload& workload, const Device& device, const CompileOptions& options,
                  ResultOptions results, bool as_json);

}  // namespace fusecl::cli
