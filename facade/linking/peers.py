"""The extensions that are to work together, and what each one's names stand for."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from facade.core.model import Class, Function, Module, Role
from facade.core.policy import Rule
from facade.core.scope import Symbols
from facade.linking.identity import Standing, standing_of


@dataclass(frozen=True)
class Peer:
    module: Module  # the whole of it, or its interface
    standing: Standing

    @classmethod
    def of(cls, module: Module) -> Self:
        return cls(module, standing_of(module))

    @property
    def name(self) -> str:
        return self.module.name

    @functools.cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.module)

    @functools.cached_property
    def rules(self) -> dict[str, list[Rule]]:
        """By subject."""
        found: dict[str, list[Rule]] = {}
        for rule in self.module.rules:
            found.setdefault(rule.subject, []).append(rule)
        return found

    @functools.cached_property
    def selectors(self) -> dict[str, list[str]]:
        """Of the methods that each of its own classes defines."""
        found: dict[str, list[str]] = {item.name: [] for item in self.module.classes}
        for name in sorted(f.name for f in self.module.functions if f.role is Role.METHOD):
            owner, _, selector = name.partition(".")
            found[owner].append(selector)
        return found

    def member(self, name: str) -> "Member":
        """What it means by the name of a function or a class."""
        if (origin := self.symbols.origins.get(name)) is None:
            return Member(self.name, name)
        function = self.symbols.functions.get(name)
        is_qualified = function is not None and function.role is Role.PUBLIC
        return Member(origin, name.rpartition(".")[2] if is_qualified else name)


class Member(NamedTuple):
    """A function or a class, under the name that its own extension gives it."""

    extension: str
    name: str

    def __str__(self) -> str:
        return f"{self.extension}.{self.name}"


class Peers:
    """Lookups assume that each peer has passed `check_links` among the others."""

    def __init__(self, peers: Iterable[Peer]) -> None:
        self._by_name = {peer.name: peer for peer in peers}
        self._methods: dict[Member, dict[str, Member]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Peer:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Peer]:
        return iter(self._by_name.values())

    def function(self, member: Member) -> Function:
        return self[member.extension].symbols.functions[member.name]

    def class_(self, member: Member) -> Class:
        return self[member.extension].symbols.classes[member.name]

    def parent(self, member: Member) -> Member | None:
        name = self.class_(member).parent
        return self[member.extension].member(name) if name else None

    def lineage(self, member: Member) -> list[Member]:
        """The class, and then its parents."""
        parent = self.parent(member)
        return [member, *self.lineage(parent)] if parent else [member]

    def methods(self, member: Member) -> dict[str, Member]:
        """What each selector leads to. A class's come after its parent's, in the same order."""
        if member not in self._methods:
            parent = self.parent(member)
            found = self._methods[member] = dict(self.methods(parent) if parent else {})
            for selector in self[member.extension].selectors[member.name]:
                found[selector] = Member(member.extension, f"{member.name}.{selector}")
        return self._methods[member]

    def used_by(self, name: str) -> list[str]:
        """The extensions that it links, and those that they do. A missing one ends its branch."""
        found = [name]
        for user in found:
            uses = self[user].module.uses if user in self else ()
            found += [use.extension for use in uses if use.extension not in found[1:]]
        return found[1:]
