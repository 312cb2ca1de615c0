// Pictures and the keywords that say how they are prepared.
#pragma once

#include <fusecl/picture.h>

#include "frontends/python/arrays.h"

namespace fusecl::python {

/// A file, or RGB or grey pixels of uint8.
using PictureLike = Hinted<"str | os.PathLike[str] | numpy.typing.ArrayLike">;
using ResizeChoice = Choice<Resize, "'stretch', 'crop', 'letterbox'">;
/// One value, or one for each channel.
using Channels = std::optional<OneOrMany<float>>;

PictureOptions picture_options(const ResizeChoice& resize, const Channels& mean, const Channels& deviation);

/// `picture_to_input`, where an open height or width of `type` takes the picture's.
Array picture_to_array(const PictureLike& picture, TensorType type, const PictureOptions& options);

}  // namespace fusecl::python
