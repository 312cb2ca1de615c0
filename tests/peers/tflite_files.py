"""Reading, rewriting and assembling TFLite files through LiteRT's schema."""

import copy
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

FIXTURES = Path(__file__).resolve().parents[1] / "tflite" / "fixtures"
OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
EIGHT_BITS = (schema.TensorType.INT8, schema.TensorType.UINT8)


def read(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def write(model, path):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


def operator_name(model, operator):
    code = model.operatorCodes[operator.opcodeIndex]
    if code.customCode:
        return code.customCode.decode()
    return OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]


def separate_layers(model):
    """Gives each operator inputs of its own and makes every result an output.

    Returns, for each new input, the tensor of the original model that it stands for.
    """
    graph = model.subgraphs[0]
    results = [tensor for operator in graph.operators for tensor in operator.outputs]
    # i32 results are exact, and may be shapes, which an input cannot be.
    computed = {*graph.inputs, *(tensor for tensor in results if graph.tensors[tensor].type != schema.TensorType.INT32)}
    stand_ins = {}
    for operator in graph.operators:
        for tensor in operator.inputs:
            if tensor in computed and tensor not in stand_ins:
                stand_ins[tensor] = len(graph.tensors)
                graph.tensors.append(copy.copy(graph.tensors[tensor]))
        operator.inputs = [stand_ins.get(tensor, tensor) for tensor in operator.inputs]
    graph.inputs = list(stand_ins.values())
    graph.outputs = results
    model.signatureDefs = model.metadata = None
    return list(stand_ins)


def options(kind, **fields):
    """As in options("Softmax", beta=2)."""
    table = getattr(schema, f"{kind}OptionsT")()
    assert set(fields) <= set(vars(table))
    vars(table).update(fields)
    return table


class Assembler:
    """A model written operator by operator, for what today's converter does not write. Every result is an output."""

    def __init__(self):
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def tensor(self, shape=(), dtype="float32", scale=None, zero_point=0, **fields):
        tensor = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()), **fields)
        if scale is not None:
            scales, zero_points = np.broadcast_arrays(np.atleast_1d(scale), zero_point)
            tensor.quantization = schema.QuantizationParametersT(scale=scales.tolist(), zeroPoint=zero_points.tolist())
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *arguments, **fields):
        self.graph.inputs.append(self.tensor(*arguments, **fields))
        return self.graph.inputs[-1]

    def constant(self, values, dtype="float32", **fields):
        array = np.asarray(values, dtype)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor(array.shape, dtype, buffer=len(self.model.buffers) - 1, **fields)

    def add(self, name, inputs, /, table=None, outputs=None, **result):
        """Appends an operator and returns its first output. `table` is from `options`, or custom bytes."""
        custom = not hasattr(schema.BuiltinOperator, name)
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        version = 2 if name == "BROADCAST_TO" else 1  # LiteRT has no first version of it.
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), name.encode() if custom else None, version, code)
        )
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, outputs or [self.tensor(**result)])
        if custom:
            operator.customOptions = np.frombuffer(table or b"", np.uint8)
        elif table:
            operator.builtinOptions = table
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__.removesuffix("T"))
        self.graph.operators.append(operator)
        self.graph.outputs += operator.outputs
        return operator.outputs[0]

    def write(self, folder):
        return write(self.model, folder / "assembled.tflite")
