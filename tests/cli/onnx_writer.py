"""Small ONNX files with any names and sizes, written field by field so that these tests need no further package."""

import numpy as np


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def message(*fields):
    """Each field is its number, then an integer, a text, or a list of those."""
    encoded = b""
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            else:
                raw = value.encode() if isinstance(value, str) else value
                encoded += varint(number << 3 | 2) + varint(len(raw)) + raw
    return encoded


def node(operator, inputs, output, name="", **attributes):
    """An attribute is an integer, a list of them or a text."""
    forms = {int: (3, 2), str: (4, 3), list: (8, 7)}
    encoded = [
        message((1, key), (forms[type(value)][0], value), (20, forms[type(value)][1]))
        for key, value in attributes.items()
    ]
    return message((1, inputs), (2, output), (3, name), (4, operator), (5, encoded))


def write_model(path, nodes, inputs, outputs, constants=None):
    """`inputs` maps the names of float tensors to shapes, in which a text is an open dimension."""

    def port(name, shape):
        dimensions = [message((1 if isinstance(size, int) else 2, size)) for size in shape]
        return message((1, name), (2, message((1, message((1, 1), (2, message((1, dimensions))))))))

    def constant(name, values):
        array = np.asarray(values)
        element, array = (7, array.astype("<i8")) if array.dtype.kind == "i" else (1, array.astype("<f4"))
        return message((1, list(array.shape)), (2, element), (8, name), (9, array.tobytes()))

    graph = message(
        (1, nodes),
        (5, [constant(*item) for item in (constants or {}).items()]),
        (11, [port(*item) for item in inputs.items()]),
        (12, [message((1, name)) for name in outputs]),
    )
    path.write_bytes(message((1, 8), (7, graph), (8, message((2, 17)))))
    return path
