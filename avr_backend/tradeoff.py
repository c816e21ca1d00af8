"""The one rule for trading time against size: a share of a module's size is worth the same share of
its time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tradeoff:
    cycles_per_word: float = 1  # in one call of a routine, so the less the more often it is called

    def gain(self, words: float, cycles: float) -> float:
        """Of saving so many of each, in cycles."""
        return words * self.cycles_per_word + cycles
