"""The work of gpu_benchmark.py's rows. Each function gives a PyTorch module and a tuple of inputs for it."""

import sys
from pathlib import Path

import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[1] / "peers"))
from onnx_models import with_random_weights

# A layer takes about as long as a call does, so it is timed among others like it.
LAYERS_IN_RUN = 8


class Applied(torch.nn.Module):
    """`function` of some modules, and then of the inputs."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.parts = torch.nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


def uniform(*shape):
    return torch.rand(shape) * 2 - 1


def network(name, batch):
    if name == "minilm":
        from transformers import BertConfig, BertModel

        config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        encoder = BertModel(config, add_pooling_layer=False)
        model = Applied(lambda bert, tokens: bert(input_ids=tokens).last_hidden_state, encoder)
        return model, (torch.randint(0, 30000, (batch, 128)),)
    if name == "vit_b_16":
        import timm

        model = timm.create_model("vit_base_patch16_224")
        # It starts at 1e-6, which half cannot hold. Training brings it to about this size.
        torch.nn.init.normal_(model.cls_token, std=0.02)
    else:
        with torch.no_grad():
            model = with_random_weights(name)
    return model, (uniform(batch, 3, 224, 224),)


def square_product(size):
    return torch.nn.Linear(size, size, bias=False), (uniform(size, size),)


def layers(m, n, k, activation):
    """Each layer has an input of its own, and the result of the one before it as its residual."""

    def run(products, result, *inputs):
        for product, x in zip(products, inputs, strict=True):
            result = getattr(functional, activation)(product(x) + result)
        return result

    products = torch.nn.ModuleList(torch.nn.Linear(k, n) for _ in range(LAYERS_IN_RUN))
    return Applied(run, products), (uniform(m, n), *(uniform(m, k) for _ in products))


def streaming(kind):
    """Operators that should take only as long as moving their tensors, which are far larger than the cache."""
    rows = (65536, 1024)
    if kind == "add_relu":
        return Applied(lambda x, y: functional.relu(x + y)), (uniform(*rows), uniform(*rows))
    if kind.startswith("depthwise"):
        conv = torch.nn.Conv2d(256, 256, 3, stride=2 if kind.endswith("2") else 1, padding=1, groups=256)
        channels_last = Applied(lambda conv, x: conv(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), conv)
        return channels_last, (uniform(64, 64, 64, 256),)
    modules = {"softmax": torch.nn.Softmax(-1), "layer_norm": torch.nn.LayerNorm(1024), "gelu": torch.nn.GELU()}
    return modules[kind], (uniform(*rows),)


def export(module, inputs, path):
    with torch.no_grad():
        torch.onnx.export(module, inputs, path, dynamo=False, opset_version=17)


def export_8_bit_product(size, path):
    """Signed bytes in and out, with scales at which few results are clamped."""
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper

    weights = np.random.default_rng(0).integers(-127, 128, (size, size), dtype=np.int8)
    constants = {"w": weights, "one": np.float32(1), "zero": np.int8(0), "scale": np.float32(150 * size**0.5)}
    node = helper.make_node("QLinearMatMul", ["x", "one", "zero", "w", "one", "zero", "scale", "zero"], ["y"])
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.INT8, (size, size)) for name in "xy")
    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph([node], "product", [x], [y], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
