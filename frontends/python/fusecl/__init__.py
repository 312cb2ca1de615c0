"""Fused neural network inference on OpenCL.

session = fusecl.load("model.onnx", precision="f16")
(scores,) = session.run({"image": image})
"""

from ._libraries import naming_missing_packages as _naming_missing_packages

with _naming_missing_packages():
    from ._core import *  # noqa: F403
    from ._core import __version__ as __version__
