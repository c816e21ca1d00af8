"""What may name something."""

import re
from collections import Counter
from collections.abc import Iterable

from facade.core import limits
from facade.core.errors import Source, require, require_at_most

KEYWORDS = frozenset(
    "jump jumpif jumplist return var local null requires ensures end off len like at in".split()  # noqa: SIM905
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")


def check_names(names: Iterable[str], source: Source | None) -> None:
    for name, count in Counter(names).items():
        require_at_most(len(name), limits.MAX_NAME_LENGTH, "characters in a name", source)
        require(_NAME.fullmatch(name), source, f"{name!r} is not a name")
        require(count == 1, source, f"{name} is declared twice")


def check_module_name(name: str) -> None:
    is_plain = name.isprintable() and 0 < len(name) <= limits.MAX_NAME_LENGTH
    require(is_plain, None, f"{name!r} cannot name a module")


def check_source_type(text: str, source: Source | None) -> None:
    require_at_most(len(text), limits.MAX_FILE_NAME_LENGTH, "characters in a source type", source)
