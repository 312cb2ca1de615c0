"""What a damaged cache or a full disk does to the user."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from onnx_writer import node, write_model


@pytest.fixture
def product(tmp_path):
    return write_model(
        tmp_path / "a.onnx", [node("MatMul", ["x", "w"], "y")], {"x": [4, 8]}, ["y"], {"w": np.eye(8) + 1}
    )


def test_a_full_disk_leaves_the_old_output(fusecl, model, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    page = tmp_path / "page.html"
    page.write_text("the old page")
    process = subprocess.run(
        [fusecl.path, "inspect", model, "--html", page], capture_output=True, text=True, preexec_fn=limit_files
    )
    assert process.returncode == 2 and "cannot write" in process.stderr
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "the old page"


@pytest.fixture
def pocl_cache(report, tmp_path, monkeypatch):
    if [device["platform"] for device in report("devices")["devices"]] != ["Portable Computing Language"]:
        pytest.skip("PoCL is not the only driver")
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "pocl"))
    return tmp_path / "pocl"


def test_pocl_without_a_usable_cache_says_so(refusal, product, pocl_cache, monkeypatch):
    pocl_cache.write_text("no folder")
    monkeypatch.setenv("POCL_CACHE_DIR", str(pocl_cache / "below a file"))
    assert "POCL_CACHE_DIR" in refusal("bench", product, status=3)


def cut(data):
    return data[: len(data) // 2]


def flipped(data):
    return bytes(byte ^ (index % 37 == 36) for index, byte in enumerate(data))


def emptied(data):
    return b""


@pytest.mark.parametrize(
    ("kernels", "damages"),
    [
        ("cpu", [("*.bc", cut), ("*.bc", flipped), ("*.so", cut), ("*.so", flipped), ("*", cut), ("*", emptied)]),
        ("desktop", [("*.so", cut)]),
    ],
)
def test_damage_in_pocls_cache_costs_one_build(fusecl, product, pocl_cache, kernels, damages):
    def builds_for_a_run():
        before = set(pocl_cache.rglob("program.bc"))
        (result,) = fusecl.run(product, np.ones((4, 8), np.float32), "--kernels", kernels)
        np.testing.assert_array_equal(result, np.full((4, 8), 9))
        after = set(pocl_cache.rglob("program.bc"))
        assert before <= after
        return len(after - before)

    assert [builds_for_a_run(), builds_for_a_run()] == [1, 0]
    for pattern, damage in damages:
        for file in filter(Path.is_file, pocl_cache.rglob(pattern)):
            file.write_bytes(damage(file.read_bytes()))
        assert [builds_for_a_run(), builds_for_a_run()] == [1, 0], (pattern, damage)


def test_builds_that_race_or_are_killed_leave_pocls_cache_usable(fusecl, product, pocl_cache):
    def start():
        return subprocess.Popen([fusecl.path, "bench", product, "--runs", "1"], stdout=subprocess.DEVNULL)

    victim = start()
    while victim.poll() is None and not any(pocl_cache.glob("*/*/program.bc")):
        time.sleep(0.01)
    victim.kill()
    victim.wait()
    abandoned = set(pocl_cache.rglob("program.bc"))
    assert [racer.wait() for racer in [start(), start()]] == [0, 0]
    programs = set(pocl_cache.rglob("program.bc"))
    records = "".join(record.read_text() for record in (pocl_cache / "fusecl-1").iterdir())
    assert all(program.parent.name in records for program in programs - abandoned)
    assert start().wait() == 0
    assert set(pocl_cache.rglob("program.bc")) == programs


def test_old_entries_leave_pocls_cache_and_others_files_stay(fusecl, product, pocl_cache):
    def build(kernels):
        before = set(pocl_cache.rglob("program.bc"))
        fusecl("bench", product, "--runs", 1, "--kernels", kernels)
        (program,) = set(pocl_cache.rglob("program.bc")) - before
        return program

    old = build("cpu")
    for file in pocl_cache.rglob("*"):
        os.utime(file, (1, 1))
    recent = build("mobile")
    foreign = pocl_cache / "AB" / "CDEF" / "program.bc"
    foreign.parent.mkdir(parents=True)
    foreign.write_text("another application's")
    for index in range(4096):
        record = pocl_cache / "fusecl-1" / str(index)
        record.write_text('7 "AB/CDEF"')
        os.utime(record, (2, 2))

    build("desktop")
    assert (old.exists(), recent.exists(), foreign.exists()) == (False, True, True)
    assert len(list((pocl_cache / "fusecl-1").iterdir())) == 3072 + 1


def test_pocls_cache_stays_in_use_where_no_record_can_be_kept(fusecl, product, pocl_cache):
    pocl_cache.mkdir()
    (pocl_cache / "fusecl-1").write_text("no folder")
    for _ in range(2):
        fusecl("bench", product, "--runs", 1)
    assert len(list(pocl_cache.rglob("program.bc"))) == 1


def test_a_damaged_tuning_store_costs_only_its_results(fusecl, refusal, product, tmp_path, monkeypatch):
    monkeypatch.setenv("FUSECL_CACHE_DIR", str(tmp_path / "cache"))
    store = tmp_path / "cache" / "tuning-1.txt"
    tuners = [
        subprocess.Popen(
            [fusecl.path, "tune", product, "--budget", "0.01", "--precision", precision], stdout=subprocess.DEVNULL
        )
        for precision in ["f32", "f16"]
    ]
    assert [tuner.wait() for tuner in tuners] == [0, 0]
    whole = store.read_bytes()
    assert b"type=f32" in whole and b"type=f16" in whole
    assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    for damaged in [b"", whole[:-30], flipped(whole), bytes(len(whole)), whole.replace(b"tuning 1", b"tuning 9")]:
        store.write_bytes(damaged)
        fusecl("validate", product)
    fusecl("tune", product, "--budget", 0.01)
    assert store.read_bytes().startswith(b"fusecl tuning 1")

    monkeypatch.setenv("FUSECL_CACHE_DIR", str(store / "below a file"))
    fusecl("validate", product)
    assert "cannot create the folder" in refusal("tune", product)


def test_a_full_tuning_store_drops_its_oldest_entries(fusecl, product, tmp_path, monkeypatch):
    monkeypatch.setenv("FUSECL_CACHE_DIR", str(tmp_path))
    store = tmp_path / "tuning-1.txt"
    old = [f"gemm m={number} -> loop=gemm_register microseconds=1.0" for number in range(4096)]
    store.write_text("\n".join(["fusecl tuning 1", "device Old", "driver Old", *old]))
    fusecl("tune", product, "--budget", 0.01)
    *kept, newest = [line.split("#") for line in store.read_text().splitlines() if " -> " in line]
    assert [entry for entry, _checksum in kept] == old[1:]
    assert " m=4 n=8 " in newest[0]
