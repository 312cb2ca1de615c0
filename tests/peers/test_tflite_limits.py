"""TFLite files in which one number has become huge. tests/cli/test_limits.py has the limits that both formats share."""

import numpy as np
import pytest
from tflite_files import Assembler, options

HUGE = 500_000_000


def integers(model, *values):
    return model.constant(values, "int32")


def filled(model, x):
    model.add("ADD", [x, model.add("FILL", [integers(model, HUGE), model.constant(1)])], options("Add"))


def tiled(model, _):
    model.add("TILE", [model.constant([1, 2]), integers(model, HUGE)])


def counted(model, _):
    model.add("RANGE", [model.constant(number, "int32") for number in (0, HUGE, 1)], dtype="int32")


def one_hot(model, _):
    operands = [model.input([1], "int32"), model.constant(HUGE, "int32"), model.constant(1), model.constant(0)]
    model.add("ONE_HOT", operands, options("OneHot", axis=-1))


def resized(model, x):
    model.add("RESIZE_BILINEAR", [x, integers(model, 1, HUGE)], options("ResizeBilinear"))


def strided(model, x):
    operands = [integers(model, 1, 1, 1, 1), model.constant(np.ones((1, 1, 1, 1))), x]
    model.add("TRANSPOSE_CONV", operands, options("TransposeConv", strideH=1, strideW=HUGE))


@pytest.mark.parametrize("assemble", [filled, tiled, counted, one_hot, resized, strided])
def test_is_refused_at_once(capped_refusal, tmp_path, assemble):
    model = Assembler()
    assemble(model, model.input([1, 1, 1, 1]))
    assert "is past the limit of" in capped_refusal("inspect", model.write(tmp_path))
