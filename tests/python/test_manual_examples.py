"""Runs the manual's Python, and compares each value that a comment quotes."""

import ast
import re
import shutil

import manual
import pytest

# Such as `# [0, 1], 45.0` or `# 50.0 GB/s`.
QUOTED_VALUE = re.compile(r"  # ([\[\d][\d\[\]., ]*|True|False|'[^']*')(?: GB/s)?$")
PAGES = [page for page in manual.PAGES if list(manual.blocks(page, "python"))]


@pytest.mark.parametrize("page", PAGES, ids=manual.name_of)
def test_examples_run_and_give_what_is_quoted(page, fixtures, tmp_path, monkeypatch):
    shutil.copy(fixtures / "pairs-synthetic-dgx1.csv", tmp_path / "a.csv")
    shutil.copy(manual.ROOT / "examples/data/synthetic-dgx-a100.csv", tmp_path / "b.csv")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in manual.blocks(page, "python"):
        if "mpi4py" in block.text:  # test_assignment.py makes that call in a real job
            continue
        lines = block.text.splitlines()
        for statement in ast.parse(block.text).body:
            exec(ast.unparse(statement), names)
            if quoted := QUOTED_VALUE.search(lines[statement.end_lineno - 1]):
                value = statement.targets[0] if isinstance(statement, ast.Assign) else statement
                assert eval(ast.unparse(value), names) == ast.literal_eval(quoted[1])
