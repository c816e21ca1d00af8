"""Builds claims and certificates from their syntax trees."""

import dataclasses
from typing import Any

import lark

from facade.core.errors import require
from facade.core.proof import (
    Action,
    Behaviour,
    Bound,
    Claim,
    Effect,
    Known,
    Outcome,
    Part,
    Place,
    Term,
    Transition,
)
from facade.core.types import Access, Kind
from facade.text.words import WordBuilder, of_type


@dataclasses.dataclass(frozen=True)
class _StateLine:
    """A state skips to another, or is that of a label, or with None of the end."""

    state: int
    other: int | str | None


@lark.v_args(inline=True)
class ProofBuilder(WordBuilder):
    def claim(self, *items: Known | Bound) -> Claim:
        return Claim(of_type(items, Known), of_type(items, Bound))

    def known(
        self,
        name: str,
        kinds: Kind | None,
        access: Access | None,
        place: Place | None,
        like: str | None,
    ) -> Known:
        return Known(
            name, Kind.ANY if kinds is None else kinds, access or Access.READS, place, like
        )

    def place(self, symbol: str, start: int | None) -> Place:
        return Place(symbol, start or 0)

    def bound(self, *parts: Any) -> Bound:
        return Bound(parts[:-2], *parts[-2:])

    def addend(self, sign: str | None, factor: int | None, term: Term) -> tuple[int, Term]:
        return (-1 if sign == "-" else 1) * (1 if factor is None else factor), term

    def offset_term(self, name: str) -> Term:
        return Term(name, Part.OFFSET)

    def length_term(self, name: str) -> Term:
        return Term(name, Part.LENGTH)

    def transition(
        self, start: int, end: int, action: Action, name: str, outcome: Outcome | None
    ) -> Transition:
        return Transition(start, Effect(action, name), end, outcome)

    def skip(self, start: int, end: int) -> _StateLine:
        return _StateLine(start, end)

    def label_state(self, state: int, label: str | None = None) -> _StateLine:
        return _StateLine(state, label)

    sign, value_term = str, Term
    end_state, outcome = label_state, Outcome


def behaviour_of(lines: tuple[Any, ...]) -> Behaviour | None:
    transitions, states = of_type(lines, Transition), of_type(lines, _StateLine)
    if not transitions and not states:
        return None
    ends = [line.state for line in states if line.other is None]
    require(len(ends) == 1, None, "a certificate says once which state is the end")
    skips = tuple((line.state, line.other) for line in states if isinstance(line.other, int))
    labels = tuple((line.other, line.state) for line in states if isinstance(line.other, str))
    return Behaviour(transitions, skips, labels, *ends)
