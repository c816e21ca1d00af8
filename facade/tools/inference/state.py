"""What is known at one point of the code, beyond what holds everywhere."""

from dataclasses import dataclass, field
from typing import TypeVar

from facade.tools.inference.contents import Content, joined
from facade.tools.ssa.graph import Node

_MOST_CELLS = 64
_MOST_NARROWED = 24

Cells = dict[int, Content]  # what a field holds, by the mask of its bytes
_Key = TypeVar("_Key")


@dataclass(slots=True)
class State:
    cells: Cells = field(default_factory=dict)
    narrowed: dict[Node, Content] = field(default_factory=dict)  # by tests and passed checks
    holders: dict[int, Node] = field(default_factory=dict)  # the value that a cell equals

    def copy(self) -> "State":
        return State(dict(self.cells), dict(self.narrowed), dict(self.holders))

    def narrow(self, node: Node, content: Content) -> None:
        self.narrowed[node] = content
        if len(self.narrowed) > _MOST_NARROWED:
            del self.narrowed[next(iter(self.narrowed))]

    def set_cell(self, cell: int, content: Content) -> None:
        if cell in self.cells or len(self.cells) < _MOST_CELLS:
            self.cells[cell] = content

    def forget(self, mask: int) -> None:
        for cell in [cell for cell in self.cells if cell & mask]:
            del self.cells[cell]
            self.holders.pop(cell, None)


def join_into(
    old: dict[_Key, Content], new: dict[_Key, Content], pressure: int | None
) -> list[_Key]:
    """Keeps in `old` what both say. Gives the keys that have changed."""
    changed = []
    for key, content in list(old.items()):
        other = new.get(key)
        if other is None:
            del old[key]
            changed.append(key)
        elif other is not content and (both := joined(content, other, pressure)) is not content:
            old[key] = both
            changed.append(key)
    return changed
