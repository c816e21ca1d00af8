"""Compares the types of two modules. Classes go by their origin, and layouts by their shape."""

from facade.core.model import Function, Role
from facade.core.types import FunctionType, InstanceType, RefType, Type
from facade.linking.peers import Peer

_Pair = tuple[Type | None, Type | None]
_Side = tuple[bool, str]  # whether a layout is ours, and its name


class Comparison:
    """Two layouts are joined in one set as their comparison starts, which ends a cycle and allows
    no more comparisons than there are layouts. So after a mismatch it is of no further use."""

    def __init__(self, ours: Peer, theirs: Peer) -> None:
        self._ours, self._theirs = ours, theirs
        self._leaders: dict[_Side, _Side] = {}

    def of_signatures(self, ours: Function, theirs: Function) -> str | None:
        """None if they match. Otherwise what differs within, which may be nothing to show.

        Their effects are left to the caller, since those of either may be the fewer.
        """
        first = 1 if ours.role is Role.METHOD else 0  # each takes an instance of its own class
        a, b = ours.demands[first:], theirs.demands[first:]
        if [access for _, access in a] != [access for _, access in b]:
            return ""
        pairs: list[_Pair] = [(x, y) for (x, _), (y, _) in zip(a, b, strict=True)]
        return self.of_types([*pairs, (ours.result, theirs.result)])

    def of_types(self, pairs: list[_Pair]) -> str | None:
        waiting = list(pairs)
        while waiting:
            match waiting.pop():
                case FunctionType(a, x, p), FunctionType(b, y, q) if (len(a), p) == (len(b), q):
                    waiting += [*zip(a, b, strict=True), (x, y)]
                case InstanceType(a), InstanceType(b):
                    if (mine := self._ours.member(a)) != (other := self._theirs.member(b)):
                        return f"the class {mine} is not {other}"
                case RefType(a), RefType(b):
                    if difference := self._of_layouts(a, b, waiting):
                        return difference
                case a, b if a != b:
                    return ""
        return None

    def _leader(self, layout: _Side) -> _Side:
        path = []
        while layout in self._leaders:
            path.append(layout)
            layout = self._leaders[layout]
        self._leaders |= dict.fromkeys(path, layout)
        return layout

    def _of_layouts(self, a: str, b: str, waiting: list[_Pair]) -> str | None:
        mine, other = self._leader((True, a)), self._leader((False, b))
        if mine == other:
            return None
        self._leaders[mine] = other
        ours, theirs = self._ours.symbols.layouts[a], self._theirs.symbols.layouts[b]
        shapes = [
            (layout.size, [(slot.offset, slot.kinds, slot.type.size) for slot in layout.slots])
            for layout in (ours, theirs)
        ]
        if shapes[0] != shapes[1]:
            return " is not ".join(str(x) if x.slots else x.name for x in (ours, theirs))
        waiting += [(x.type, y.type) for x, y in zip(ours.slots, theirs.slots, strict=True)]
        return None
