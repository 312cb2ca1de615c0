"""The ONNX project's operator tests on the device.

Debian's libonnx-testdata covers opsets up to 17. With FUSECL_FULL_TESTS=1, the tests of the installed onnx package run
too, which reach the newest opset. Many tests go into one model, because each program takes a while to build.
"""

import os
import re
import warnings
from collections import defaultdict, namedtuple
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, compose, helper, numpy_helper

DEBIAN_TESTS = Path("/usr/share/libonnx-testdata/data/node")
TYPES = {getattr(TensorProto, name) for name in ("FLOAT", "FLOAT16", "INT8", "UINT8", "INT32", "INT64", "BOOL")}
CASES_IN_MODEL = 40
# ONNX's expected values count the cells past the padding here. ONNX Runtime, like fusecl, does not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"

Case = namedtuple("Case", "name model inputs outputs")


def has_supported_ports(model):
    return all(port.type.tensor_type.elem_type in TYPES for port in (*model.graph.input, *model.graph.output))


def debian_cases():
    if not DEBIAN_TESTS.exists():
        pytest.skip("libonnx-testdata is not installed")
    for folder in sorted(DEBIAN_TESTS.iterdir()):
        model = onnx.load(folder / "model.onnx")
        if has_supported_ports(model):
            inputs, outputs = (
                [onnx.load_tensor(path) for path in sorted(folder.glob(f"test_data_set_0/{side}_*.pb"))]
                for side in ("input", "output")
            )
            yield Case(folder.name, model, inputs, outputs)


def newest_cases():
    if not os.environ.get("FUSECL_FULL_TESTS"):
        pytest.skip("FUSECL_FULL_TESTS is not set")
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    # The expanded tests spell the same operators out in dozens of nodes.
    for case in cases:
        if has_supported_ports(case.model) and "expanded" not in case.name and case.name != DISPUTED:
            yield Case(case.name, case.model, *case.data_sets[0])


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def save_together(cases, path):
    """One model with the graphs of all `cases` side by side, each under the prefix "NAME/"."""
    merged = helper.make_graph([], "merged", [], [])
    for case in cases:
        merged.MergeFrom(compose.add_prefix_graph(case.model.graph, f"{case.name}/"))
    onnx.save(helper.make_model(merged, opset_imports=cases[0].model.opset_import), path)


def run_together(fusecl, cases, path):
    """The cases that are not refused, and their outputs."""
    while cases:
        save_together(cases, path)
        try:
            return cases, iter(fusecl.run(path, *(to_array(value) for case in cases for value in case.inputs)))
        except AssertionError as failure:
            refused = set(re.findall(r"'(test_[^/']+)/", str(failure)))
            if "supported" not in str(failure) or not refused:
                raise
            cases = [case for case in cases if case.name not in refused]
    return [], iter(())


def matches(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    relative, absolute = (1e-3, 1e-5) if want.dtype == np.float32 else (4e-3, 1e-3)
    return np.allclose(got, want, rtol=relative, atol=absolute, equal_nan=True)


@pytest.mark.parametrize(("source", "least_right"), [(debian_cases, 602), (newest_cases, 745)])
def test_each_case_is_right_or_refused(fusecl, tmp_path, source, least_right):
    by_opsets = defaultdict(list)
    for case in source():
        by_opsets[str(case.model.opset_import)].append(case)
    right, wrong = [], []
    for cases in by_opsets.values():
        for first in range(0, len(cases), CASES_IN_MODEL):
            accepted, outputs = run_together(fusecl, cases[first : first + CASES_IN_MODEL], tmp_path / "cases.onnx")
            for case in accepted:
                verdicts = [matches(next(outputs), to_array(want)) for want in case.outputs]
                (right if all(verdicts) else wrong).append(case.name)
    print(f"{len(right)} right of {sum(map(len, by_opsets.values()))}")
    assert wrong == []
    assert len(right) >= least_right
