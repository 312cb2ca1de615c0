"""Trains the demo network on Fashion-MNIST and writes it, with a few test pictures, beside this script.

Needs TensorFlow (the committed model came from 2.19) and Debian's dataset-fashion-mnist.
"""

import gzip
import zipfile
from collections.abc import Sequence
from pathlib import Path

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

HERE = Path(__file__).parent
DATA = Path("/usr/share/datasets/fashion-mnist")
LABELS = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"]
LABEL_FILE = "labels.txt"
BUNDLED = ["trouser", "dress", "sneaker", "bag", "ankle boot"]
MEAN, DEVIATION = 73.0, 90.0  # of the training pictures' pixels
EPOCHS, BATCH = 3, 128


def read_split(name: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The pictures and classes of "train" or "t10k"."""
    pictures = gzip.decompress((DATA / f"{name}-images-idx3-ubyte.gz").read_bytes())
    classes = gzip.decompress((DATA / f"{name}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(pictures, np.uint8, offset=16).reshape(-1, 28, 28, 1), np.frombuffer(classes, np.uint8, -1, 8)


def normalise(pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
    return (pictures.astype(np.float32) - np.float32(MEAN)) / np.float32(DEVIATION)


def convolve(x: keras.KerasTensor, channels: int, name: str, stride: int = 1) -> keras.KerasTensor:
    x = layers.Conv2D(channels, 3, stride, "same", use_bias=False, name=name)(x)
    return layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(x)


def build_network() -> keras.Model:
    """Two stages, each a strided convolution and a residual block."""
    x = picture = keras.Input((28, 28, 1), name="picture")
    for stage, channels in (("stage1", 16), ("stage2", 32)):
        x = layers.ReLU()(convolve(x, channels, f"{stage}_down", stride=2))
        branch = layers.ReLU()(convolve(x, channels, f"{stage}_a"))
        x = layers.ReLU()(x + convolve(branch, channels, f"{stage}_b"))
    scores = layers.Dense(len(LABELS), activation="softmax", name="scores")(layers.Reshape((7 * 7 * 32,))(x))
    return keras.Model(picture, scores, name="fashion")


def build_metadata() -> bytes:
    """The TFLite metadata that gives the normalisation and names the label file. Keys are the schema's field slots."""
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], small_numbers: dict[int, int] | None = None) -> int:
        builder.StartObject(max([*offsets, *(small_numbers or {})]) + 1)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (small_numbers or {}).items():
            builder.PrependUint8Slot(slot, number, 0)
        return int(builder.EndObject())

    def only(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    def floats(values: Sequence[float]) -> int:
        return int(builder.CreateNumpyVector(np.array(values, np.float32)))

    normalisation_options, tensor_axis_labels = 1, 2
    process_unit = table({1: table({0: floats([MEAN]), 1: floats([DEVIATION])})}, {0: normalisation_options})
    label_file = table({0: builder.CreateString(LABEL_FILE)}, {2: tensor_axis_labels})
    subgraph = table({2: only(table({4: only(process_unit)})), 3: only(table({6: only(label_file)}))})
    builder.Finish(table({3: only(subgraph)}), b"M001")
    return bytes(builder.Output())


def write_model(network: keras.Model, path: Path) -> None:
    model = flatbuffer_utils.convert_bytearray_to_object(tf.lite.TFLiteConverter.from_keras_model(network).convert())
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(build_metadata(), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    model.buffers.append(buffer)
    model.metadata.append(entry)
    flatbuffer_utils.write_model(model, str(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABEL_FILE), "\n".join(LABELS) + "\n")


def main() -> None:
    keras.utils.set_random_seed(0)
    pictures, classes = read_split("train")
    test_pictures, test_classes = read_split("t10k")

    network = build_network()
    rate = keras.optimizers.schedules.CosineDecay(4e-3, EPOCHS * len(classes) // BATCH)
    network.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(normalise(pictures), classes, batch_size=BATCH, epochs=EPOCHS, verbose=2)
    _, accuracy = network.evaluate(normalise(test_pictures), test_classes, batch_size=500, verbose=0)

    write_model(network, HERE / "fashion.tflite")
    for label in BUNDLED:
        first = test_pictures[test_classes == LABELS.index(label)][0]
        (HERE / "pictures" / f"{label.replace(' ', '_')}.png").write_bytes(tf.io.encode_png(first).numpy())
    print(f"accuracy on the {len(test_classes)} test pictures: {accuracy:.2%}")


if __name__ == "__main__":
    main()
