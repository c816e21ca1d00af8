"""The one rule for trading time against size: a share of either is worth the same share of the
other."""

from dataclasses import dataclass
from typing import Self

from avr_backend.emit.flow import Blocks, cycles_of, words_of


@dataclass(frozen=True)
class Tradeoff:
    cycles_per_word: float

    @classmethod
    def of(cls, blocks: Blocks, is_small: bool) -> Self:
        words = sum(words_of(item) for items in blocks.values() for item in items)
        cycles = sum(b.weight * sum(map(cycles_of, items)) for b, items in blocks.items())
        return cls(cycles if is_small else cycles / words)

    def gain(self, words: float, cycles: float) -> float:
        """Of saving so many of each, in cycles."""
        return words * self.cycles_per_word + cycles
