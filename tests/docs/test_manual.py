"""Runs the code in the README and the manual as it stands there. installing.md has CI stages of its own."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
from manual import PAGES, REPOSITORY, blocks_of, headings_of
from PIL import Image

BUILD = REPOSITORY / "build"
PRESUMED = (REPOSITORY / "tests" / "docs" / "presumed.h").read_text()
CLASSIFIER = """<ir_version: 9, opset_import: ["" : 19]>
classifier (float[N, 3, 32, 32] image) => (float[N, 10] scores) {
    features = Conv(image, weights)
    means = GlobalAveragePool(features)
    logits = Flatten(means)
    scores = Softmax(logits)
}"""


def pages_with(language):
    pages = [page for page in PAGES if blocks_of(page, language) and page.name != "installing.md"]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command in a folder with the files that the pages speak of, and returns what it printed."""
    folder = tmp_path_factory.mktemp("manual")
    demo = shutil.copytree(REPOSITORY / "examples" / "demo", folder / "examples" / "demo")
    (folder / "build").symlink_to(BUILD)
    (folder / "photos").symlink_to(demo / "pictures")
    shutil.copy(demo / "fashion.tflite", folder / "model.tflite")
    Image.open(demo / "pictures" / "bag.png").resize((64, 48)).save(folder / "photo.jpg")
    (folder / "labels.txt").write_text("\n".join("abcdefghij"))
    model = onnx.parser.parse_model(CLASSIFIER)
    weights = np.random.default_rng(0).standard_normal((10, 3, 3, 3), np.float32) / 10
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, folder / "model.onnx")
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "FUSECL_CACHE_DIR": str(folder / "cache")}

    def run(*command, text=None):
        process = subprocess.run(command, input=text, cwd=folder, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run


@pages_with("sh")
def test_commands_succeed(page, run):
    for block in blocks_of(page, "sh"):
        run("bash", "-euo", "pipefail", "-c", block.code)


@pages_with("console")
def test_commands_print_what_is_shown(page, run):
    for block in blocks_of(page, "console"):
        command, _, shown = block.code.removeprefix("$ ").partition("\n")
        assert run("bash", "-c", command) == shown


@pages_with("python")
def test_python_runs(page, run):
    lines = []
    for block in blocks_of(page, "python"):
        lines += [""] * (block.line - 1 - len(lines)) + block.code.splitlines()  # A traceback gives the page's line.
    run(sys.executable, "-", text="\n".join(lines))


def struct_name(page):
    return page.stem.title().replace("-", "")


def cpp_of(page):
    """The page's fragments as a function. Each sees what the earlier ones declared, and may declare it again."""
    name, body, includes = struct_name(page), "", ""
    for block in reversed(blocks_of(page, "cpp")):
        code = block.code
        includes += "".join(re.findall(r"^#include.*\n", code, re.M))
        code = re.sub(r"^#include.*", "", code, flags=re.M)
        code = code.replace("int main() try {", "if ([] { try {").rstrip() + (
            "\nreturn 0; }() != 0) std::exit(1);" if "int main()" in code else ""
        )
        body = f'{{\n#line {block.line} "{page}"\n{code}\n{body}}}\n'
    base = name if f"struct {name} " in PRESUMED else "AnyPage"
    return f"{includes}namespace fusecl {{ struct {name}Page : manual::{base} {{ void run() {body} }}; }}\n"


@pytest.fixture(scope="module")
def cpp_program(run):
    """All pages in one program, since most of the time goes into the headers."""
    pages = [page for page in PAGES if blocks_of(page, "cpp")]
    calls = "".join(f'if (page == "{page.name}") fusecl::{struct_name(page)}Page().run();\n' for page in pages)
    source = f'#include "tests/docs/presumed.h"\n{"".join(map(cpp_of, pages))}'
    source += f"int main(int, char** argv) {{ const std::string page = argv[1]; {calls} }}"
    flags = [f"-I{REPOSITORY}", f"-I{REPOSITORY}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lfusecl", "-lOpenCL"]
    run("c++", "-std=c++20", "-x", "c++", "-", "-o", "pages", *flags, text=source)
    return "./pages"


@pages_with("cpp")
def test_cpp_runs(page, run, cpp_program):
    run(cpp_program, page.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_these_tests(page):
    run_elsewhere = {"cmake"} if page.name == "installing.md" else set()
    assert {block.language for block in blocks_of(page)} <= {"sh", "console", "python", "cpp", "text"} | run_elsewhere
    assert 2 * len(blocks_of(page)) == page.read_text().count("```")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_exist(page, run):
    """This covers what is not run: synopses, and commands that take minutes or need a large model."""
    for command, rest in re.findall(r"^    (?:\$ )?(?:build/)?fusecl +([a-z]+)([^#\n]*)", page.read_text(), re.M):
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", run("fusecl", command, "--help")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings_of(target)]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
