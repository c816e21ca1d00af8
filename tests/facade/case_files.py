"""FAÇADE texts that say in comments what is to become of them."""

import re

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
