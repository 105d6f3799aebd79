"""Runs examples/heatmaps.ipynb as a kernel would: in order, keeping each cell's last value."""

import ast
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
CELLS = json.loads((EXAMPLES / "heatmaps.ipynb").read_text())["cells"]
CODE_CELLS = [cell for cell in CELLS if cell["cell_type"] == "code"]


def run_cell(cell, names):
    module = ast.parse("".join(cell["source"]))
    last = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(module, cell["id"], "exec"), names)
    return eval(ast.unparse(last), names)


def drawn_text(figure):
    assert "data:image/svg+xml" in figure._repr_html_()
    root = ElementTree.fromstring(figure._repr_svg_())
    return ["".join(text.itertext()) for text in root.findall(".//{*}text")]


def shares(texts):
    return sorted(int(text[:-1]) for text in texts if text[:-1].isdigit() and text[-1] == "%")


def test_the_notebook_holds_no_output():
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in CODE_CELLS} == {(0, None)}


def test_the_notebook_draws_absolute_relative_and_side_by_side_heatmaps(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    shown = {cell["id"]: run_cell(cell, names) for cell in CODE_CELLS}
    absolute, relative, both = (drawn_text(shown[id]) for id in ("absolute", "relative", "both"))

    assert "Bandwidth (GB/s)" in absolute and "38.5" in absolute and not shares(absolute)
    assert "Bandwidth (GB/s)" not in relative and len(shares(relative)) == 64
    assert "Bandwidth (GB/s)" in both and len(shares(both)) == 128
    slowest, *healthy = shares(both)
    assert slowest == 40 and all(76 <= share <= 84 for share in healthy)
    assert (tmp_path / "heatmaps.pdf").read_bytes().startswith(b"%PDF")
