"""Classifies a folder of pictures with Ray Data, and writes one line of CSV for each file.

    pip install "ray[data]"
    python score_pictures.py MODEL FOLDER scores.csv --workers 2

Without --address it starts Ray on this machine, on loopback alone. On a cluster, every node must have fusecl, and see
the model and the folder under the same paths.
"""

import argparse
import csv
import os
import site
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import fusecl

COLUMNS = ["file", "label", "score", "error", "worker"]


class Scorer:
    """Ray makes one in each worker process, so each worker has one session on its own device."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.session = fusecl.load(options.model, device="gpu" if options.gpu else "cpu")
        classes = self.session.outputs[0].shape[-1]
        labels = fusecl.load_labels(options.labels, classes) if options.labels else self.session.model.labels
        self.labels = labels or [str(index) for index in range(classes)]

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        options, (port,) = self.options, self.session.inputs
        # A short batch is filled up with zeros, so that the model is compiled only once.
        pictures = np.zeros((options.batch_size, *port.shape[1:]), port.dtype)
        errors = [""] * len(batch["file"])
        for index, file in enumerate(batch["file"]):
            try:
                pictures[index] = self.session.model.prepare(file, mean=options.mean, std=options.std)[0]
            except fusecl.Error as error:
                errors[index] = str(error)

        stored = self.session.run(pictures)[0]
        scores = self.session.outputs[0].dequantize(stored).reshape(options.batch_size, -1)[: len(errors)]
        return {
            "file": list(batch["file"]),
            "label": ["" if error else self.labels[row.argmax()] for row, error in zip(scores, errors, strict=True)],
            "score": ["" if error else f"{row.max():.4f}" for row, error in zip(scores, errors, strict=True)],
            "error": errors,
            "worker": [f"{os.uname().nodename}:{os.getpid()}"] * len(errors),
        }


def keep_ray_on_this_machine(home: Path) -> None:
    """Ray reads some of these settings when it is imported, and its processes inherit them."""
    # Otherwise it aims a socket at a public DNS server to learn its own address, and listens on that.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Even then it asks the metadata servers of three clouds where it runs, unless it finds this file in the home
    # folder. So it gets a home of its own, and caches and Python's packages stay where they are.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ["HOME"] = str(home)


def score(options: argparse.Namespace, files: list[str]) -> int:
    """Returns the number of files that could not be read."""
    import ray

    # Workers that share a machine's cores must not pin their threads to the same ones.
    runtime = {"env_vars": {"FUSECL_PIN_THREADS": "0"}}
    if options.address:
        ray.init(options.address, runtime_env=runtime)
    else:
        # Ray would ask a metadata server about any TPU that it found.
        ray.init("local", num_cpus=options.workers, resources={"TPU": 0}, include_dashboard=False, runtime_env=runtime)

    try:
        blocks = -(-len(files) // options.batch_size)
        rows = ray.data.from_items([{"file": file} for file in files], override_num_blocks=blocks).map_batches(
            Scorer,
            fn_constructor_args=(options,),
            batch_size=options.batch_size,
            compute=ray.data.ActorPoolStrategy(size=options.workers),
            num_cpus=1,
            num_gpus=1 if options.gpu else 0,
        )
        failures = 0
        with options.output.open("w", newline="", encoding="utf-8") as output:
            table = csv.DictWriter(output, COLUMNS)
            table.writeheader()
            for row in rows.iter_rows():
                table.writerow(row)
                failures += bool(row["error"])
        return failures
    finally:
        ray.shutdown()


def parse_options() -> argparse.Namespace:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=absolute, help="a classifier with one input, of a fixed picture size")
    parser.add_argument("folder", type=absolute)
    parser.add_argument("output", type=Path, help="the CSV file to write")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--gpu", action="store_true", help="give each worker a GPU of its own")
    parser.add_argument("--address", help="the Ray cluster to join")
    parser.add_argument("--labels", type=absolute)
    parser.add_argument("--mean", type=float, nargs="+", help="what to subtract from pixels of 0 to 255")
    parser.add_argument("--std", type=float, nargs="+", help="what to divide them by then")
    options = parser.parse_args()
    if min(options.workers, options.batch_size) < 1:
        parser.error("--workers and --batch-size must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    files = sorted(str(path) for path in options.folder.rglob("[!.]*") if path.is_file())
    if not files:
        sys.exit(f"{options.folder} holds no files")
    try:
        # One message here, instead of a failure in every worker.
        fusecl.load_model(options.model).graph(batch=options.batch_size)
    except fusecl.Error as error:
        sys.exit(str(error))

    with tempfile.TemporaryDirectory() as home:
        if not options.address:
            keep_ray_on_this_machine(Path(home))
        failures = score(options, files)
    print(f"Scored {len(files) - failures} of {len(files)} files into {options.output}")
    sys.exit(2 if failures else 0)


if __name__ == "__main__":
    main()
