"""Random inputs for a model file. An open dimension is the batch, or behind that a sequence of 128 tokens."""

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

TOKENS = 128


def tflite_ports(model):
    """From the file itself, since LiteRT refuses some that fusecl takes."""
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    types = {number: name.lower() for name, number in vars(schema.TensorType).items() if name.isupper()}
    tensors = map(graph.Tensors, graph.InputsAsNumpy())
    return [(port.Name(), list(map(port.Shape, range(port.ShapeLength()))), types[port.Type()]) for port in tensors]


def ports_of(model, batch=1):
    """The name, the shape and the type of each input."""
    if model.suffix == ".tflite":
        return tflite_ports(model)
    graph = onnx.load(model, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    ports = {port.name: port.type.tensor_type for port in graph.input if port.name not in weights}
    return [
        (
            name,
            [size.dim_value or (TOKENS if axis else batch) for axis, size in enumerate(port.shape.dim)],
            onnx.helper.tensor_dtype_to_np_dtype(port.elem_type),
        )
        for name, port in ports.items()
    ]


def random_array(shape, dtype):
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(0, 128 if np.dtype(dtype).itemsize == 1 else 2, shape).astype(dtype)


def random_inputs(model, batch=1):
    return {name: random_array(shape, dtype) for name, shape, dtype in ports_of(model, batch)}


def write_inputs(model, folder, batch=1):
    files = []
    for array in random_inputs(model, batch).values():
        files.append(folder / f"input{len(files)}.npy")
        np.save(files[-1], array)
    return files


def shape_flags(model, batch=1):
    """A TFLite file needs none: it has a size for each open dimension."""
    ports = ports_of(model, batch) if model.suffix == ".onnx" else []
    return [f"--shape={name}={'x'.join(map(str, shape))}" for name, shape, _ in ports if shape]
