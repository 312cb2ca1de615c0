"""Whole models on an NVIDIA GPU, beside compiled PyTorch replayed as a CUDA graph. Prints Markdown.

    gpu_benchmark.py FOLDER [--models NAME...] [--batches N...] [--precisions f32 f16]

The networks have random weights. PyTorch runs with freezing, channels-last, cuDNN's benchmark mode and TF32 off.
Both sides are timed from the call until the device is done, with inputs and outputs left on it. Each row is saved in
FOLDER as it finishes, and a second call does only the missing ones.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import statistics
import subprocess
import time
from pathlib import Path

PROGRAM = os.environ.get("FUSECL_PROGRAM", Path(__file__).resolve().parents[2] / "build" / "fusecl")


def network(name, batch):
    """The module and an input for it."""
    import torch
    import torchvision
    from transformers import BertConfig, BertModel

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
            self.bert = BertModel(config, add_pooling_layer=False)

        def forward(self, tokens):
            return self.bert(input_ids=tokens).last_hidden_state

    torch.manual_seed(0)
    if name == "minilm":
        return Encoder().eval(), torch.randint(0, 30000, (batch, 128))
    model = getattr(torchvision.models, name)()
    # Without statistics from a real batch, a deep network's activations fade away or leave half's range.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.2, 0.4)
    with torch.no_grad():
        model.train()(torch.rand(4, 3, 224, 224) * 2 - 1)
    return model.eval(), torch.rand(batch, 3, 224, 224) * 2 - 1


def compiled_peer(model, example, precision):
    """A function that runs the model once and waits for it."""
    import torch
    import torch._inductor.config

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch._inductor.config.freezing = True
    dtype = torch.float16 if precision == "f16" else torch.float32
    model, example = model.to("cuda", dtype), example.cuda()
    if example.is_floating_point():
        model = model.to(memory_format=torch.channels_last)
        example = example.to(dtype, memory_format=torch.channels_last)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        compiled = torch.compile(model)
        for _ in range(3):
            compiled(example)
        with torch.cuda.graph(graph):
            compiled(example)

    def run(_kept_alive=(compiled, example)):
        graph.replay()
        torch.cuda.synchronize()

    return run


def median_ms(run):
    times = []
    for _ in range(110):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[10:]) * 1e3


def measure(path, row, all_ready, timing):
    """Rows compile side by side, which takes minutes. Once all have, each has the card to itself in turn."""
    name, batch, precision = row
    try:
        import torch

        torch.set_num_threads(1)
        model, example = network(name, batch)
        exported = path.with_suffix(".onnx")
        torch.onnx.export(model, (example,), exported, dynamo=False, opset_version=17)
        flags = [exported, "--device", "gpu", "--precision", precision]
        validation = subprocess.Popen([PROGRAM, "validate", *flags], stdout=path.with_suffix(".txt").open("w"))
        peer = compiled_peer(model, example, precision)
        validation.wait()
    finally:
        all_ready.wait()
    with timing:
        ours = json.loads(
            subprocess.run([PROGRAM, "bench", *flags, "--json"], check=True, stdout=subprocess.PIPE).stdout
        )
        path.write_text(json.dumps({**ours, "peer_ms": median_ms(peer), "valid": validation.returncode == 0}))
    exported.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=["mobilenet_v2", "resnet50", "minilm"])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--precisions", nargs="+", default=["f32", "f16"], choices=["f32", "f16"])
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    rows = itertools.product(arguments.models, arguments.batches, arguments.precisions)
    paths = {row: arguments.folder / "{}_{}_{}.json".format(*row) for row in rows}
    missing = [row for row, path in paths.items() if not path.exists()]
    context = multiprocessing.get_context("spawn")
    all_ready, timing = context.Barrier(max(len(missing), 1)), context.Lock()
    workers = [context.Process(target=measure, args=(paths[row], row, all_ready, timing)) for row in missing]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    results = {row: json.loads(path.read_text()) for row, path in paths.items() if path.exists()}
    print("| model | batch | precision | fusecl, ms | PyTorch, ms | speed-up | host to host, ms | validate |")
    print("|---|---|---|---|---|---|---|---|")
    for (name, batch, precision), result in results.items():
        ours, peer = result["device_ms"], result["peer_ms"]
        print(
            f"| {name} | {batch} | {precision} | {ours:.3f} | {peer:.3f} | {peer / ours:.2f} "
            f"| {result['median_ms']:.3f} | {'passed' if result['valid'] else 'FAILED'} |"
        )
    mean = statistics.geometric_mean(result["peer_ms"] / result["device_ms"] for result in results.values())
    devices = ", ".join({result["device"] for result in results.values()})
    print(f"\nThe geometric mean of the speed-ups is {mean:.2f}, on {devices}.")
    raise SystemExit(len(results) < len(paths) or not all(result["valid"] for result in results.values()))


if __name__ == "__main__":
    main()
