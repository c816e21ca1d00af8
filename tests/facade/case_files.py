"""FAÇADE texts that say in comments what is to become of them."""

import ast
import re
import traceback
from pathlib import Path

from facade import text


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


def read(path):
    return text.parse(path.read_text(encoding="utf-8"), path.name)


def remarks(path, word):
    """What follows `// word`, by line."""
    found = (
        re.search(f"// {word}:? ?(.*)", line)
        for line in path.read_text(encoding="utf-8").splitlines()
    )
    return {number: match[1] for number, match in enumerate(found, 1) if match}


def rules_without_case(package, refusals, *modules):
    """A rule is a call in the source of the package, or of those modules, that can refuse."""
    rules = set()
    for path in [
        *Path(package.__file__).parent.rglob("*.py"),
        *(Path(m.__file__) for m in modules),
    ]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            called = ast.unparse(node.func).split(".")[-1] if isinstance(node, ast.Call) else ""
            if called in ("require", "require_at_most", "RefusedError"):
                rules.add((path, node.lineno))
    assert rules
    frames = (frame for error in refusals for frame in traceback.extract_tb(error.__traceback__))
    return rules - {(Path(frame.filename), frame.lineno) for frame in frames}
