"""Writing small ONNX models, and comparing with ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Builder:
    """Adds nodes as method calls: `model.Relu(x)` returns the name of the result. Arrays become initializers."""

    def __init__(self, opset=19):
        self.opset = opset
        self.graph = helper.make_graph([], "graph", [], [])
        self.values = {}
        self._random = np.random.default_rng(0)

    def random(self, *shape, scale=1):
        return (self._random.standard_normal(shape) * scale).astype(np.float32)

    def input(self, value, shape=None):
        name = f"input_{len(self.values)}"
        element_type = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, element_type, shape or value.shape))
        self.values[name] = value
        return name

    def __getattr__(self, operator):
        def add(*operands, **attributes):
            names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
            result = f"{operator.lower()}_{len(self.graph.node)}"
            self.graph.node.append(helper.make_node(operator, names, [result], name=result, **attributes))
            return result

        return add

    def save(self, path, *outputs, **options):
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        model = helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)
        onnx.save(onnx.shape_inference.infer_shapes(model), path, **options)
        return path

    def _constant(self, value):
        self.graph.initializer.append(
            numpy_helper.from_array(np.asarray(value), f"weights_{len(self.graph.initializer)}")
        )
        return self.graph.initializer[-1].name


def run_peer(path, inputs):
    """The model as it is written: ONNX Runtime's own 8-bit kernels saturate on processors without VNNI."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def relative_error(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    return np.linalg.norm(got.astype(float) - want) / max(np.linalg.norm(want.astype(float)), 1e-30)


def expect_agreement(fusecl, path, inputs, *flags, tolerance=1e-4):
    outputs = fusecl.run(path, *inputs.values(), *flags)
    errors = [relative_error(got, want) for got, want in zip(outputs, run_peer(path, inputs), strict=True)]
    print(f"{path.stem} {next(iter(inputs.values())).shape} {' '.join(flags)}: {np.max(errors):.1e}")
    assert {index: error for index, error in enumerate(errors) if not error <= tolerance} == {}
    return outputs


def inspect(fusecl, path, *flags):
    return json.loads(fusecl("inspect", path, "--json", *flags).stdout)


def count_integer_products(fusecl, path):
    """The kernels that multiply 8-bit operands: their sums are integers, so a cast comes next."""
    kernels = [" ".join(group["operators"]) for group in inspect(fusecl, path)["groups"]]
    return sum("conv cast" in operators or "matmul cast" in operators for operators in kernels)
