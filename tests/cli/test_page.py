"""The page of inspect --html, as a browser lays it out."""

import numpy as np
from browser import evaluate
from onnx_writer import node, write_model


def residual_network(path, blocks):
    nodes = []
    for block in range(blocks):
        x, wide, gate = f"x{block}", f"wide{block}", f"gate{block}"
        nodes += [
            node("MatMul", [x, "w"], wide, f"block{block}/widen"),
            node("Softmax", [wide], gate, f"block{block}/gate"),
            node("MatMul", [gate, "w"], f"back{block}", f"block{block}/narrow"),
            node("Add", [x, f"back{block}"], f"x{block + 1}", f"block{block}/add"),
        ]
    return write_model(path, nodes, {"x0": [4, 16]}, [f"x{blocks}"], {"w": np.eye(16) + 1})


def test_a_large_model_stays_readable(report, tmp_path):
    page = tmp_path / "page.html"
    plan = report("inspect", residual_network(tmp_path / "large.onnx", 170), "--html", page)
    assert plan["kernels"] > 500
    seen = evaluate(
        page,
        """
        const all = (selector) => [...document.querySelectorAll(selector)];
        const boxes = (selector) => all(selector).map((element) => element.getBoundingClientRect());
        const middle = (box) => box.top + box.height / 2;
        const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.1 &&
                                  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.1;
        const [dots, tensors, ticks] = [boxes(".node"), boxes(".tensor"), boxes(".tick")];
        const clashes = (list) => list.filter((a, index) => list.slice(0, index).some((b) => overlap(a, b))).length;
        const seen = {
          rows: all(".row[data-kernel]").length,
          edges: all(".edge").map((edge) => [edge.dataset.from, edge.dataset.to]),
          stray_dots: boxes(".row").filter((row, index) => Math.abs(middle(row) - middle(dots[index])) > 1).length,
          drawing_width: boxes(".lanes")[0].width,
          cut_off: all(".group, .name").filter((element) => element.scrollWidth > element.clientWidth).length,
          scrolls_sideways: document.documentElement.scrollWidth > innerWidth,
          tensors: tensors.length,
          clashes: clashes(tensors) + clashes(ticks),
          refusals: all("#refusals a").length,
          links_out: all("[src], [href]:not([href^='#'])").length,
        };
        all(".bar")[301].dispatchEvent(new MouseEvent("click", { bubbles: true }));
        seen.selected = document.querySelector("#selected").textContent;
        seen.selected_top = boxes(".row.selected")[0].top;
        const search = document.querySelector("input");
        search.value = "BLOCK42/";
        search.dispatchEvent(new Event("input"));
        seen.found = all(".row[data-kernel]:not(.unmatched)").map((row) => row.dataset.kernel);
        return seen;
        """,
    )
    groups = plan["groups"]
    assert seen["rows"] == len(groups)
    edges = {(str(source), str(index)) for index, group in enumerate(groups) for source in group["producers"]}
    assert set(map(tuple, seen["edges"])) == edges | {("", "0"), ("", "2"), (str(len(groups) - 1), "")}
    assert seen["tensors"] == len(plan["arena_tensors"]) > 500
    assert seen["refusals"] == sum(bool(group["stop_reason"]) for group in groups)
    assert seen["drawing_width"] <= 60 and not seen["scrolls_sideways"]
    assert (seen["stray_dots"], seen["cut_off"], seen["clashes"], seen["links_out"]) == (0, 0, 0, 0)
    assert groups[301]["stop_reason"] in seen["selected"] and 0 < seen["selected_top"] < 900
    assert seen["found"] == ["126", "127", "128"]


def test_times_are_there_on_request(fusecl, refusal, model, tmp_path):
    page = tmp_path / "page.html"
    fusecl("inspect", model, "--html", page)
    assert "Arithmetic of each kernel" in page.read_text() and "µs" not in page.read_text()
    fusecl("inspect", model, "--html", page, "--profile")
    assert "Time of each kernel" in page.read_text() and "GFLOP/s" in page.read_text()
    assert "--html" in refusal("inspect", model, "--profile")
