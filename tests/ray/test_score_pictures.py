"""The Ray Data example with two local workers, in a network of its own that has nothing but loopback."""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_two_workers_score_a_folder_and_contact_nothing_else(tmp_path, monkeypatch):
    if subprocess.run([*OWN_NETWORK, "true"]).returncode != 0:
        pytest.skip("this machine allows no network namespace")
    for copy in range(8):
        shutil.copytree(EXAMPLES / "demo" / "pictures", tmp_path / "pictures" / str(copy))
    (tmp_path / "pictures" / "cut.png").write_bytes((tmp_path / "pictures" / "0" / "bag.png").read_bytes()[:100])

    tracing = ["strace", "-f", "-qq", "--seccomp-bpf", "--trace=connect,bind,sendto", "--output=calls.txt"]
    example = [sys.executable, EXAMPLES / "ray_data" / "score_pictures.py", EXAMPLES / "demo" / "fashion.tflite"]
    # The path of a socket has at most 107 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp") as short_path:
        monkeypatch.setenv("RAY_TMPDIR", short_path)
        command = [*OWN_NETWORK, *tracing, *example, "pictures", "scores.csv", "--workers=2", "--batch-size=4"]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=500)
    assert "Scored 40 of 41 files" in process.stdout and process.returncode == 2, process.stdout + process.stderr

    with (tmp_path / "scores.csv").open(newline="") as table:
        rows = {row["file"]: row for row in csv.DictReader(table)}
    assert "cut.png" in rows.pop(str(tmp_path / "pictures" / "cut.png"))["error"]
    assert [row["label"] for row in rows.values()] == [Path(file).stem.replace("_", " ") for file in rows]
    assert len(rows) == 40 and len({row["worker"] for row in rows.values()}) == 2

    calls = (tmp_path / "calls.txt").read_text()
    addresses = re.findall(r'(?:connect|bind|sendto)\(.*(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)
    assert addresses and set(addresses) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "htons(53)" not in calls
