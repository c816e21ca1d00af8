"""Prints code beside the source lines that it came from."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from camille.cli.output import say

if TYPE_CHECKING:
    from camille.program.quoting import SourceTexts
    from camille.reports.listing import Instruction
    from facade.core.errors import Source

_CODE_WIDTH = 44


def say_beside_source(rows: Iterable[tuple[str, Source | None]], texts: SourceTexts) -> None:
    previous = None
    for code, source in rows:
        quotation = f" | {source}  {texts.text(source)}" if source and source != previous else " |"
        say(f"  {code:{_CODE_WIDTH}}{quotation}".rstrip())
        previous = source


def say_avr(code: Iterable[Instruction], texts: SourceTexts, with_cycles: bool) -> None:
    for function, instructions in itertools.groupby(code, lambda item: item.function):
        say()
        say(f"{function}:")
        say_beside_source(((_row(item, with_cycles), item.source) for item in instructions), texts)


def _row(instruction: Instruction, with_cycles: bool) -> str:
    cycles = f"{instruction.cycles or '':>9}  " if with_cycles else ""
    mark = "!" if instruction.is_check else " "
    return f"{cycles}{instruction.address:04X} {mark} {instruction.text}"
