"""What an ONNX file can hold besides operators, and what is refused."""

import numpy as np
import onnx
import pytest
from onnx_peer import Builder, expect_agreement


@pytest.fixture
def with_weight_file(tmp_path):
    """A model in a folder of its own, with its weights in weights.bin."""
    (tmp_path / "model").mkdir()
    model = Builder()
    product = model.MatMul(model.input(model.random(2, 3)), model.random(3, 4))
    result = model.Add(product, model.random(4))
    path = tmp_path / "model" / "model.onnx"
    model.save(path, result, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path, model.values


def set_location(path, location):
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        next(entry for entry in tensor.external_data if entry.key == "location").value = str(location)
    path.write_bytes(model.SerializeToString())


def refusal(fusecl, path, *arguments):
    return fusecl("run" if arguments else "inspect", path, *arguments, status=2).stderr


def test_an_opset_newer_than_the_translators_is_refused(fusecl, tmp_path):
    def write(opset):
        model = Builder(opset)
        return model.save(tmp_path / "model.onnx", model.Relu(model.input(model.random(3))))

    fusecl("inspect", write(29))
    assert "opset 30 is past the limit of 29" in refusal(fusecl, write(30))


def test_weights_come_from_a_file_beside_the_model(fusecl, with_weight_file, tmp_path):
    path, inputs = with_weight_file
    (expected,) = expect_agreement(fusecl, path, inputs)
    # As in a download cache, where both are links into one other folder.
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights.bin"):
        (tmp_path / "snapshot" / name).symlink_to(path.parent / name)
    assert np.array_equal(fusecl.run(tmp_path / "snapshot" / "model.onnx", *inputs.values())[0], expected)


def test_a_weight_file_outside_the_folder_is_refused(fusecl, with_weight_file, tmp_path):
    path, _ = with_weight_file
    outside = (path.parent / "weights.bin").rename(tmp_path / "weights.bin")
    assert "cannot open the weight file 'weights.bin'" in refusal(fusecl, path)
    (path.parent / "link.bin").symlink_to(outside)
    for location in ("../weights.bin", outside, "link.bin"):
        set_location(path, location)
        assert f"the weight file '{location}' lies outside the model's folder" in refusal(fusecl, path)


def test_cut_off_files_are_refused(fusecl, with_weight_file):
    path, _ = with_weight_file
    weights = path.parent / "weights.bin"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "'weights.bin' is cut off" in refusal(fusecl, path)
    whole = path.read_bytes()
    for size in (2, len(whole) // 2, len(whole) - 6):
        path.write_bytes(whole[:size])
        assert "it is cut off" in refusal(fusecl, path)


def test_nodes_may_come_in_any_order_but_not_in_a_cycle(fusecl, tmp_path):
    model = Builder()
    result = model.Relu(model.Neg(model.input(model.random(5))))
    model.graph.node.reverse()
    expect_agreement(fusecl, model.save(tmp_path / "reversed.onnx", result), model.values)
    model.graph.node[1].input[0] = result
    assert "its nodes form a cycle through" in refusal(fusecl, model.save(tmp_path / "cycle.onnx"))


def test_one_message_lists_everything_that_is_not_supported(fusecl, tmp_path):
    model = Builder()
    x = model.input(model.random(2, 2))
    results = model.Relu(x, leak=0.5), model.Acos(model.Neg(model.Det(x))), model.Add(x, np.uint16(1))
    model.Asin(x)
    message = refusal(fusecl, model.save(tmp_path / "model.onnx", *results))
    assert "4 unsupported nodes" in message
    assert "Relu 'relu_0': the attribute 'leak' is unknown" in message
    assert "Det 'det_1': the operator is not supported" in message
    assert "Acos 'acos_3': the operator is not supported" in message
    assert "the element type UINT16 is not supported" in message


def test_only_inputs_that_decide_a_shape_are_bound(fusecl, tmp_path):
    model = Builder()
    rows, x, lowest = (model.input(value) for value in (np.array([2]), model.random(4, 3), np.array(0, np.float32)))
    path = model.save(tmp_path / "model.onnx", model.Clip(model.Reshape(x, model.Concat(rows, [-1], axis=0)), lowest))
    assert expect_agreement(fusecl, path, model.values)[0].shape == (2, 6)
    assert "the input 'input_0' decides a shape" in refusal(fusecl, path)


def test_open_dimensions_of_one_name_follow_each_other(fusecl, tmp_path):
    model = Builder()
    parts = [model.input(model.random(1, 5), [1, "tokens"]) for _ in range(2)]
    path = model.save(tmp_path / "model.onnx", model.Concat(*parts, axis=0))
    assert "[2, 7]" in fusecl("inspect", path, "--shape", "input_1=1x7").stdout
    assert "the file fixes the first dimension" in fusecl("inspect", path, "--batch", "2", status=2).stderr


def test_empty_tensors_pass_through(fusecl, tmp_path):
    model = Builder()
    past, new = model.input(model.random(2, 0, 4), [2, "past", 4]), model.input(model.random(2, 3, 4))
    results = model.Softmax(model.Concat(past, new, axis=1)), model.Relu(past)
    expect_agreement(fusecl, model.save(tmp_path / "model.onnx", *results), model.values)
