"""Checks gputopo/_core.pyi against the built module, which must be on PYTHONPATH."""

import ast
import importlib
import re
import sys
from pathlib import Path

from mypy import stubtest

MODULE = "gputopo._core"


def types_of(function: ast.FunctionDef) -> list[str]:
    """Those of its parameters and result, less what nanobind and the stub spell differently."""
    parameters = function.args.posonlyargs + function.args.args
    notes = [parameter.annotation for parameter in parameters] + [function.returns]
    texts = [ast.unparse(note) if note else "" for note in notes]
    spellings = r"\b(gputopo\._core|collections\.abc|typing)\.|(?<=str) \| bytes"
    texts = [re.sub(spellings, "", text) for text in texts]
    return [re.sub(r"Optional\[(\w+)\]", r"\1 | None", text) for text in texts]


def main() -> int:
    core = importlib.import_module(MODULE)
    stub = ast.parse(Path(str(core.__file__)).with_name("_core.pyi").read_text())
    declared = {node.name: node for node in stub.body if isinstance(node, ast.FunctionDef)}
    wrong = False
    for name, native in list(vars(core).items()):
        if isinstance(native, type):
            # nanobind's metaclass has no stub. The handles have no public members of their own.
            members = {key: value for key, value in vars(native).items() if key[0] != "_"}
            setattr(core, name, type(name, (), members | {"__module__": MODULE}))
        if not hasattr(native, "__nb_signature__"):
            continue
        built = ast.parse(native.__nb_signature__[0][0] + ": ...").body[0]
        assert isinstance(built, ast.FunctionDef)
        ours = declared.get(name, built)
        if types_of(built) != types_of(ours):
            print(f"{name}: the stub has {types_of(ours)}, the module {types_of(built)}")
            wrong = True
        # stubtest cannot inspect nanobind's functions, so it gets plain ones of the same signature.
        # Their parameters go by position, and have names only in the stub.
        for parameter, named in zip(built.args.posonlyargs, ours.args.posonlyargs, strict=False):
            parameter.arg = named.arg
        exec("from __future__ import annotations\n" + ast.unparse(built), vars(core))
    return stubtest.test_stubs(stubtest.parse_options([MODULE])) or int(wrong)


if __name__ == "__main__":
    sys.exit(main())
