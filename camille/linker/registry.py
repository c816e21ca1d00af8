"""Extensions that are on one card together, as their records describe them."""

import functools
from collections.abc import Callable

from camille.linker.record import Linkage, Record
from camille.linker.stack import Depth
from facade.linking.peers import Peers


class Registry(dict[str, Record]):
    """By name. It is never changed once it is made."""

    def with_record(self, record: Record) -> "Registry":
        """In place of any that has its name."""
        return Registry({**self, record.name: record})

    def without(self, *names: str) -> "Registry":
        return Registry({name: record for name, record in self.items() if name not in names})

    @functools.cached_property
    def peers(self) -> Peers:
        return Peers(record.peer for record in self.values())

    def linkage(self, name: str) -> Linkage:
        """Of one that links another, or is linked."""
        linkage = self[name].linkage
        assert linkage is not None
        return linkage

    def dependants_of(self, name: str) -> list[str]:
        """Its users, theirs and so on, each after all that it links."""
        links = {other: self.peers.used_by(other) for other in self}
        dependants = (other for other in self if name in links[other])
        return sorted(dependants, key=lambda other: len(links[other]))

    def need_of(self, symbol: str) -> tuple[Depth, bool]:
        """As the linkage of that function's extension has it."""
        extension, _, function = symbol.rpartition(":")
        return self.linkage(extension).needs[function]

    def stack_bytes(self, depth: Depth) -> int:
        return max([depth.own, *(at + self._call_bytes(f) for f, at in depth.calls.items())])

    def deepest_start(self, name: str) -> tuple[int, str]:
        """The bytes of stack and the function. Of one that stands alone, nothing can change it."""
        starts = self.linkage(name).starts.items() if self[name].linkage else ()
        return max(((self.stack_bytes(depth), f) for f, depth in starts), default=(0, ""))

    @functools.cached_property
    def _call_bytes(self) -> Callable[[str], int]:
        return functools.cache(lambda callee: self.stack_bytes(self.need_of(callee)[0]))
