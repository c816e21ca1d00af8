"""Extensions that are on one card together, as their records describe them."""

import functools
from collections.abc import Iterable, Iterator, Mapping

from camille.linker.linkage import Depth
from camille.linker.links import Neighbour, StackNeed
from camille.linker.record import Record
from camille.linker.symbols import foreign_symbol, split_foreign
from facade.linking.peers import Peers


class Ensemble(Mapping[str, Record]):
    def __init__(self, records: Iterable[Record]) -> None:
        self._records = {record.name: record for record in records}
        self._needs: dict[str, StackNeed] = {}

    def __getitem__(self, name: str) -> Record:
        return self._records[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def with_record(self, record: Record) -> "Ensemble":
        """In place of any that has its name."""
        return Ensemble([*self.values(), record])

    def without(self, name: str) -> "Ensemble":
        return Ensemble(record for record in self.values() if record.name != name)

    @functools.cached_property
    def peers(self) -> Peers:
        return Peers(record.peer for record in self.values())

    def users_of(self, name: str) -> list[str]:
        return [record.name for record in self.values() if name in record.uses]

    def dependants_of(self, name: str) -> list[str]:
        """Its users, theirs and so on, each after all that it links."""
        links = {other: self.peers.used_by(other) for other in self}
        return sorted(
            (other for other in self if name in links[other]), key=lambda n: len(links[n])
        )

    def neighbours(self) -> list[Neighbour]:
        return [self.neighbour(name) for name in self]

    def neighbour(self, name: str) -> Neighbour:
        record = self[name]
        functions = record.linkage.needs if record.linkage else ()
        return Neighbour(record.peer, {f: self._need(foreign_symbol(name, f)) for f in functions})

    def stack_bytes(self, depth: Depth) -> int:
        return depth.bytes(lambda callee: self._need(callee).bytes)

    def deepest_start(self, name: str) -> tuple[int, str]:
        """The bytes of stack and the function. Of one that stands alone, nothing can change it."""
        linkage = self[name].linkage
        starts = linkage.starts.items() if linkage else ()
        return max(((self.stack_bytes(depth), f) for f, depth in starts), default=(0, ""))

    def _need(self, callee: str) -> StackNeed:
        if callee not in self._needs:
            parts = split_foreign(callee)
            assert parts is not None
            linkage = self[parts[0]].linkage
            assert linkage is not None
            depth, is_bounded = linkage.needs[parts[1]]
            is_bounded &= all(self._need(further).is_bounded for further in depth.calls)
            self._needs[callee] = StackNeed(self.stack_bytes(depth), is_bounded)
        return self._needs[callee]
