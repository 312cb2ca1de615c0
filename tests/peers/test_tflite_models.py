"""Public pretrained models against LiteRT."""

import numpy as np
import pytest
import tflite_files
from ai_edge_litert.interpreter import OpResolverType
from litert_peer import HYBRID_TOLERANCE, LiteRT, assert_layers_match, distance, random_inputs, tolerance_for
from PIL import Image

# For each model, its picture and the range of values that the pixels become; or None for random inputs.
MODELS = {
    "anomaly_ae_int8": None,
    "basic_pitch_f32": None,
    "blazeface_fp16": ("grace_hopper.bmp", -1, 1),
    "deeplabv3_f32": ("cat.png", -1, 1),
    "dtln1_f32": None,
    "face_full_sparse_fp16": ("grace_hopper.bmp", -1, 1),
    "face_landmark_fp16": ("grace_hopper.bmp", 0, 1),
    "fixture_conformer_f32": None,
    "fixture_sdpa_composite_f32": None,
    "kws_dscnn_hybrid": None,
    "kws_dscnn_int8": None,
    "kwt1_transformer_f32": None,
    "micro_speech_int8": None,
    "mnist_cnn_w8": ("digit_3.png", 0, 1),
    "mnist_lstm_f32": ("digit_7.png", 0, 1),
    "mobilenet_v1_025_f32": ("parrot.jpg", -1, 1),
    "mobilenet_v1_025_uint8": ("parrot.jpg", 0, 255),
    "mobilenet_v2_int8": ("parrot.jpg", 0, 255),
    "movenet_lightning_int8": ("grace_hopper.bmp", 0, 255),
    "person_detect_int8": ("person_96.bmp", -128, 127),
    "pose_landmark_lite_fp16": ("grace_hopper.bmp", 0, 1),
    "resnet8_f32": ("cat.png", 0, 255),
    "resnet8_int8": ("cat.png", -128, 127),
    "selfie_seg_fp16": ("grace_hopper.bmp", 0, 1),
    "ssd_mobilenet_v1_uint8": ("grace_hopper.bmp", 0, 255),
    "text_sentiment_f32": None,
}
QUANTIZED = [name for name in MODELS if name.endswith("int8")]


def model_path(shared, name):
    return shared / "models" / f"{name}.tflite"


def for_litert(shared, name, folder):
    """The model's file; or for the two that LiteRT refuses, a file with the same meaning that it accepts."""
    if name not in ("person_detect_int8", "selfie_seg_fp16"):
        return model_path(shared, name)
    model = tflite_files.read(model_path(shared, name))
    graph = model.subgraphs[0]
    for tensor in graph.tensors:
        if tensor.quantization and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    assembler = tflite_files.Assembler()
    assembler.model, assembler.graph = model, graph
    outputs = graph.outputs = list(graph.outputs)
    for position, operator in enumerate(graph.operators):
        if tflite_files.operator_name(model, operator) == "Convolution2DTransposeBias":
            x, weights, bias = operator.inputs
            shape = assembler.constant(graph.tensors[operator.outputs[0]].shape, "int32")
            table = tflite_files.options("TransposeConv", strideH=2, strideW=2)
            assembler.add("TRANSPOSE_CONV", [shape, weights, x, bias], table, list(operator.outputs))
            graph.operators[position] = graph.operators.pop()
            model.operatorCodes[operator.opcodeIndex] = model.operatorCodes[-1]
            outputs.pop()
    return assembler.write(folder)


def inputs_for(shared, name, path):
    if not MODELS[name]:
        return random_inputs(path)
    picture, lowest, highest = MODELS[name]
    (port,) = LiteRT(path).inputs
    shape = port["shape"]
    resized = Image.open(shared / "images" / picture).convert("RGB" if shape[-1] == 3 else "L").resize(shape[2:0:-1])
    pixels = np.asarray(resized).reshape(shape) * ((highest - lowest) / 255) + lowest
    return [pixels.astype(port["dtype"])]


@pytest.mark.parametrize("name", MODELS)
def test_model_matches_litert_and_validates(fusecl, shared, tmp_path, name):
    peer_path = for_litert(shared, name, tmp_path)
    inputs = inputs_for(shared, name, peer_path)
    results = fusecl.run(model_path(shared, name), *inputs)
    reference = LiteRT(peer_path).run(inputs)
    xnnpack = LiteRT(peer_path, OpResolverType.AUTO).run(inputs)
    for got, want, other in zip(results, reference, xnnpack, strict=True):
        bound = HYBRID_TOLERANCE if "hybrid" in name else max(tolerance_for(want), 2 * distance(other, want))
        assert distance(got, want) <= bound
    fusecl("validate", model_path(shared, name), *inputs)


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_layers_match_litert(fusecl, shared, tmp_path, name):
    path = for_litert(shared, name, tmp_path)
    assert_layers_match(fusecl, path, inputs_for(shared, name, path), tmp_path)


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("wakeword_stream_int8", ["CALL_ONCE", "control flow", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"]),
        ("fixture_seanet_conv_int16x8", ["CONV_2D", "INT16"]),
    ],
)
def test_unsupported_model_is_refused_by_name(fusecl, shared, name, reasons):
    message = fusecl("inspect", model_path(shared, name), status=2).stderr
    assert all(reason in message for reason in reasons)
