"""Makes the ONNX models that are compared with ONNX Runtime: onnx_models.py FOLDER [NAME...].

The exports need torch, torchvision, timm, transformers and onnxscript. A model that is in the folder is kept.
"""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

EXPORTERS = ("script", "dynamo")
NETWORKS = (
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "convnext_tiny",
    "vit_b_16",
    "distilbert",
)
EXPORTS = [f"{network}_{exporter}" for network in NETWORKS for exporter in EXPORTERS]
PHOTOGRAPHS = ("parrot.jpg", "grace_hopper.bmp", "cat.png", "coffee.png")


def photograph(path):
    """A picture as ImageNet classifiers take it: f32 [1, 3, 224, 224]."""
    pixels = np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)) / 255
    return ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)[None].astype(np.float32)


def with_random_weights(name):
    """As initialised, these networks give nearly the same output for every input."""
    import torch
    import torchvision

    network = getattr(torchvision.models, name)()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            # Away from the activations' kinks, a deep random network does not amplify rounding errors.
            module.weight.data.uniform_(0.3, 0.6)
            module.bias.data.uniform_(0.3, 0.8)
        elif getattr(module, "bias", None) is not None:
            module.bias.data.uniform_(-0.1, 0.1)
        if isinstance(module, torch.nn.LayerNorm):
            module.weight.data.uniform_(0.7, 1.3)
        if hasattr(module, "layer_scale"):
            module.layer_scale.data.uniform_(0.2, 0.6)
    network.train()(torch.randn(4, 3, 224, 224))
    return network


def _network(name):
    """The module, its example inputs by name, and the names of their open dimensions."""
    import timm
    import torch
    import transformers

    class FirstOutput(torch.nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def forward(self, *inputs):
            return self.inner(*inputs, return_dict=False)[0]

    if name == "distilbert":
        tokens = {
            "input_ids": torch.randint(1000, 2000, (2, 16)),
            "attention_mask": torch.ones(2, 16, dtype=torch.int64),
        }
        tokens["attention_mask"][1, 9:] = 0
        encoder = transformers.AutoModel.from_pretrained("distilbert/distilbert-base-uncased")
        return FirstOutput(encoder), tokens, ("batch", "tokens")
    if name == "vit_b_16":
        network = FirstOutput(
            transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
        )
    elif name.startswith("resnet"):
        network = timm.create_model(f"{name}.a1_in1k", pretrained=True)
    else:
        network = with_random_weights(name)
    return network, {"image": torch.randn(2, 3, 224, 224)}, ("batch",)


def _export(name, exporter, path):
    import torch

    torch.manual_seed(0)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network, inputs, dimensions = _network(name)
        examples = tuple(inputs.values())
        axes = dict(enumerate(dimensions))
        if exporter == "script":
            options = {"dynamo": False, "dynamic_axes": dict.fromkeys(inputs, axes)}
        else:
            shapes = torch.export.ShapesCollection()
            for example in examples:
                shapes[example] = {axis: torch.export.Dim(dimension) for axis, dimension in axes.items()}
            options = {"dynamo": True, "dynamic_shapes": shapes.dynamic_shapes(network, examples), "verbose": False}
        torch.onnx.export(network.eval(), examples, path, input_names=list(inputs), output_names=["output"], **options)


def quantize(source, target, samples, **options):
    """Writes `source` with QuantizeLinear and DequantizeLinear pairs, calibrated on `samples`: inputs by name."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        remaining = iter(samples)

        def get_next(self):
            return next(self.remaining, None)

    quantization.quantize_static(source, target, Samples(), **options)


def make(folder, name):
    """The path of the model `name`: "minilm", "minilm_quantized", or NETWORK_EXPORTER."""
    path = Path(folder) / f"{name}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.startswith("minilm"):
        from huggingface_hub import hf_hub_download

        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name.replace('minilm', 'model')}.onnx"), path)
    else:
        _export(*name.rsplit("_", 1), path)
    return path


if __name__ == "__main__":
    for model in sys.argv[2:] or ["minilm", *EXPORTS]:
        print(make(sys.argv[1], model), flush=True)
