"""What a value may be, and what is known at one point of the code beyond what holds everywhere."""

from dataclasses import dataclass, field
from typing import TypeVar

from facade.core.types import Int, RefType, Type
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Node
from facade.tools.ssa.intervals import ANY, Interval
from facade.tools.ssa.pointers import Pointer

_MOST_CELLS = 64
_MOST_NARROWED = 24

Content = Interval | Pointer | None  # nothing is known of code or of instances
Cells = dict[int, Content]  # what a field holds, by the mask of its bytes
_Key = TypeVar("_Key")


def anything(type: Type | None) -> Content:
    if isinstance(type, Int):
        return ANY[type]
    return pointers.UNKNOWN if isinstance(type, RefType) else None


def joined(old: Content, new: Content, pressure: int | None = None) -> Content:
    """Gives `old` itself if that covers `new`. With a pressure, it widens."""
    if old is new or old is None or new is None:
        return old
    if isinstance(old, Interval):
        assert isinstance(new, Interval)
        if old.covers(new):
            return old
        return old.join(new) if pressure is None else old.widened(new, pressure)
    assert not isinstance(new, Interval)
    return pointers.joined(old, new, pressure)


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


@dataclass(slots=True)
class State:
    cells: Cells = field(default_factory=dict)
    narrowed: dict[Node, Content] = field(default_factory=dict)  # by tests and passed checks
    mirrors: dict[int, Node] = field(default_factory=dict)  # the value that a cell equals

    def copy(self) -> "State":
        return State(dict(self.cells), dict(self.narrowed), dict(self.mirrors))

    def narrow(self, node: Node, content: Content) -> None:
        self.narrowed[node] = content
        for cell, mirror in self.mirrors.items():
            if mirror is node:
                self.cells[cell] = content
        if len(self.narrowed) > _MOST_NARROWED:
            del self.narrowed[next(iter(self.narrowed))]

    def set_cell(self, cell: int, content: Content) -> None:
        if cell in self.cells or len(self.cells) < _MOST_CELLS:
            self.cells[cell] = content

    def forget(self, mask: int) -> None:
        for cell in [cell for cell in self.cells if cell & mask]:
            del self.cells[cell]
            self.mirrors.pop(cell, None)
