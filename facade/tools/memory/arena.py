"""The exposed statics lie side by side in one object, so one test finds any of them. The constants
that their pointers name have such an object too."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from facade.core import limits
from facade.core.model import Link, Module, Object, Operand, Symbol
from facade.core.types import DATA, Kind
from facade.tools.body import Body, at, count

ARENA = "__arena"
_NAMES = {Kind.RAM: ARENA, Kind.CONSTANT: "__constant_arena"}


def arena_of(module: Module) -> list[str]:
    """The names of the statics in it."""
    arenas = (item for item in module.objects if item.name == ARENA)
    return [name for item in arenas for name in item.source_type.split(", ")]


class Arenas:
    """A *region* is an arena, or an object that is in none."""

    def __init__(
        self, objects: Iterable[Object], members: Iterable[Object], alignments: Mapping[str, int]
    ) -> None:
        self.sizes = {item.name: item.size for item in objects}  # of the regions too
        self.alignments = dict(alignments)
        self._starts: dict[str, int] = {}
        self._regions: dict[str, str] = {}
        # A pool comes last, so that whatever runs over its end leaves the arena.
        for item in sorted(members, key=lambda o: (-alignments.get(o.name, 1), o.size)):
            region, alignment = _NAMES[item.kind], alignments.get(item.name, 1)
            end = self.sizes.get(region, 0)
            self._regions[item.name], self._starts[item.name] = region, end + -end % alignment
            self.sizes[region] = self.end_of(item.name)
            self.alignments.setdefault(region, alignment)

    def region_of(self, name: str) -> str:
        return self._regions.get(name, name)

    def start_of(self, name: str) -> int:
        return self._starts.get(name, 0)

    def end_of(self, name: str) -> int:
        return self.start_of(name) + self.sizes[name]

    def whole(self, body: Body, name: str) -> Operand:
        """What stands for a symbol."""
        if name not in self._regions:
            return Symbol(name)
        start, size = at(self._starts[name]), count(self.sizes[name])
        return body.invoke(DATA, Symbol(self._regions[name]), "slice", start, size)

    def moved(self, link: Link) -> Link:
        start = self.start_of(link.symbol) + link.start
        return replace(link, symbol=self.region_of(link.symbol), start=start)

    def joined(self, objects: list[Object]) -> list[Object]:
        """An arena takes the place of its members, which are bytes by now. Its type names them."""
        joined = [item for item in objects if item.name not in self._regions]
        for kind, region in _NAMES.items():
            if members := [item for item in objects if self._regions.get(item.name) == region]:
                data = bytearray(self.sizes[region])
                for item in members:
                    start = self._starts[item.name]
                    data[start : start + len(item.data)] = item.data
                names = ", ".join(item.name for item in members)[: limits.MAX_FILE_NAME_LENGTH]
                image = bytes(data).rstrip(b"\0")
                joined.append(Object(region, kind, len(data), data=image, source_type=names))
        return joined
