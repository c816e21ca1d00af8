"""Random loads, deletions and replacements, against a model of what each extension answers."""

import itertools
import os
import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from camille import RefusedError, Trap
from firmware import abi
from tests.camille.card.modules import module, names, residents_of, result
from tests.firmware.cards import stored

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("CAMILLE_HISTORIES", "1")))
STEPS = 25
NAMES = "abcdef"


@dataclass(frozen=True)
class Version:
    """`next` counts in RAM and adds the answers of those that it uses. `join` gives one of them
    a callback, which counts on from `first`, and `fire` calls what it has been given."""

    name: str
    uses: tuple[str, ...]
    is_rich: bool
    binding: str
    first: int
    statics: int
    data: int

    def module(self):
        name, listen = self.name, "public @{}_listen(f: code(-> u8))"
        used = [
            f'use "{other}"\n public @{other}_next() -> u8\n'
            f" {listen.format(other) * self.is_rich}\nend"
            for other in self.uses
        ]
        joins = [
            f"export @join_{other}()\n @{other}_listen call @tick\n return\nend"
            for other in self.uses * self.is_rich
        ]
        calls = "\n".join(f"m <- @{other}_next call\nn <- n + m" for other in self.uses)
        text = f"""
            layout hook 2 {{0: code(-> u8)}}
            ram @padding {self.statics} = "ff"
            ram @count 1 = "{self.first:02x}"
            persistent @total 1
            persistent @callback 2 [hook]
            bind @{name}_next {self.binding}
            public @{name}_next() -> u8
                var m, n: u8
                n <- @tick call
                {calls}
                return n
            end
            private @tick() -> u8
                var n: u8
                n <- @count load #0
                n <- n + #1
                @count store #0 n
                return n
            end
            {listen.format(name)}
                @callback store #0 f
                return
            end
            export @fire() -> u8
                var f: code(-> u8)
                var n: u8
                f <- @callback load #0
                n <- f call
                return n
            end
            export @note() -> u8
                var n: u8
                n <- @total load #0
                n <- n + #1
                @total store #0 n
                return n
            end
        """
        data = (f"persistent @data{number} 256" for number in range(self.data))
        return module(name, *used, text, *joins, *data)


class History:
    def __init__(self, card, seed):
        self.card, self.random = card, random.Random(seed)
        self.versions, self.totals = {}, Counter()
        self.callbacks = {}  # each holder's guest, or the trap that its callback gives

    def step(self):
        name, before = self.random.choice(NAMES), stored(self.card)
        try:
            if name in self.versions and self.random.random() < 0.4:
                self.delete(name)
            else:
                self.load(self.version(name), erase_data=self.random.random() < 0.3)
        except RefusedError as error:
            expected = ("need it", "needs it", "bytes of statics", "would lose", "inline")
            assert any(words in str(error) for words in expected)
            assert stored(self.card) == before
        else:
            self.join()

    def version(self, name):
        chance = self.random
        below = [other for other in self.versions if name not in self.linked_by(other)]
        uses = tuple(chance.sample(below, min(len(below), chance.randrange(4))))
        binding, statics = chance.choice(["static", "inline"]), chance.choice([1, 9, 60, 170])
        new = Version(name, uses, chance.random() < 0.6, binding, chance.randrange(99), statics, 0)
        if (old := self.versions.get(name)) is None:
            return new
        if chance.random() < 0.7:
            new = replace(new, uses=old.uses, is_rich=old.is_rich, binding=old.binding)
        return replace(new, data=old.data + chance.randrange(2))

    def load(self, version, erase_data):
        bytecode = self.random.random() < 0.3
        self.card.load(version.module(), bytecode=bytecode, replace=True, erase_data=erase_data)
        if erase_data or version.name not in self.versions:
            self.forget(version.name)
        self.versions[version.name] = version
        if erase_data:
            self.revoke_strays()

    def delete(self, name):
        self.card.delete(name)
        del self.versions[name]
        self.forget(name)
        self.revoke_strays()

    def forget(self, name):
        self.callbacks = {h: Trap.REVOKED if g == name else g for h, g in self.callbacks.items()}
        self.callbacks[name], self.totals[name] = Trap.NULL, 0

    def revoke_strays(self):
        for holder, guest in self.callbacks.items():
            if isinstance(guest, str) and guest not in self.group_of(holder):
                self.callbacks[holder] = Trap.REVOKED

    def group_of(self, name):
        links = [{v.name, used} for v in self.versions.values() if v.is_rich for used in v.uses]
        group = {name}
        for _ in NAMES:
            group = group.union(*(link for link in links if link & group))
        return group

    def linked_by(self, name):
        """With itself, and each as often as it is called."""
        return [name, *(n for used in self.versions[name].uses for n in self.linked_by(used))]

    def join(self):
        pairs = [(v.name, used) for v in self.versions.values() if v.is_rich for used in v.uses]
        if pairs:
            guest, holder = self.random.choice(pairs)
            result(self.card, f"{guest}.join_{holder}")
            self.callbacks[holder] = guest

    def check(self):
        assert sorted(names(self.card)) == sorted(self.versions)
        directory = self.card.directory()
        for name in self.versions:
            headers = [directory.find(other).header for other in residents_of(self.card, name)]
            spans = sorted((item.statics, item.statics + item.statics_size) for item in headers)
            assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
            assert spans[-1][1] == directory.find(name).header.fence
            assert spans[-1][1] <= directory.statics + abi.SMALL_RAM.max_statics
        self.card.reset()
        for name in self.versions:
            self.check_answers(name)

    def check_answers(self, name):
        counts = {other: version.first for other, version in self.versions.items()}

        def tick(other):
            counts[other] += 1
            return counts[other]

        self.totals[name] += 1
        assert result(self.card, f"{name}.note") == self.totals[name]
        assert (
            result(self.card, f"{name}.{name}_next") == sum(map(tick, self.linked_by(name))) % 256
        )
        fired, guest = self.card.call(f"{name}.fire"), self.callbacks[name]
        if isinstance(guest, Trap):
            assert fired.trap.kind is guest
        else:
            assert fired.result == tick(guest)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_extension_stays_right(card, seed):
    free, history = card.directory().free_bytes, History(card, seed)
    for _ in range(STEPS):
        history.step()
        history.check()
    for name in sorted(history.versions, key=lambda name: -len(history.linked_by(name))):
        card.delete(name)
    assert card.directory().free_bytes == free
