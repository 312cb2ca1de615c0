"""What the tests of the command line and the comparisons with peers share: the program, and the public models."""

import itertools
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

REPOSITORY = Path(__file__).resolve().parents[1]


class Program:
    """The fusecl command line. Arrays among the arguments are passed as .npy files."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("FUSECL_PROGRAM", REPOSITORY / "build" / "fusecl")).resolve()
        self._scratch = (folder / f"scratch_{number}" for number in itertools.count())

    def __call__(self, *arguments, status=0):
        """Returns the finished process, which must have exited with `status`."""
        words = [self._saved(argument) if isinstance(argument, np.ndarray) else argument for argument in arguments]
        process = subprocess.run([self.path, *map(str, words)], capture_output=True, text=True, timeout=600)
        assert process.returncode == status, process.stdout + process.stderr
        return process

    def run(self, model, *arguments):
        """The model's outputs, in its own order."""
        folder = next(self._scratch)
        self("run", model, *arguments, "--output", folder)
        return [np.load(folder / f"output_{index}.npy") for index in range(len(list(folder.iterdir())))]

    def peak_memory(self, *arguments):
        """The most bytes that the program held. A child starts with its parent's count, so it gets a small parent."""
        parent = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return 1024 * int(subprocess.check_output([sys.executable, "-c", parent, self.path, *arguments]))

    def _saved(self, array):
        path = next(self._scratch).with_suffix(".npy")
        np.save(path, array)
        return path


@pytest.fixture
def fusecl(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def capped_refusal(fusecl):
    """Runs the program within 1 GiB of data and 5 s of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    def refuse(*arguments):
        process = subprocess.run([fusecl.path, *arguments], capture_output=True, text=True, preexec_fn=cap, timeout=60)
        assert process.returncode == 2, process.stderr
        return process.stderr

    return refuse


@pytest.fixture(scope="session")
def shared():
    """The folder with models/, images/ and labels/."""
    if not os.environ.get("FUSECL_TEST_DATA"):
        pytest.skip("FUSECL_TEST_DATA is not set")
    return Path(os.environ["FUSECL_TEST_DATA"])
