"""False claims. Each differs from the generator's in one number, name or part, wherever that is."""

import dataclasses
import enum
import functools
import random
from collections.abc import Mapping

from avr_backend.checker.claims import Label
from tests.mutants.changes import DROPPED, WEAKENED, Mutation

CLAIM = "a false claim"
HINT = "a false hint: opaque, cases, a call in line or a label"
COVERED = "a faulty check, and a false claim beside it"

_SETS_OF_INSTRUCTIONS = ("opaque", "cases", "inline_calls")
_PAIRS = 40  # for each routine


def lies_of(subject, changes):
    """A lie alone leaves the code safe. So some also come with one of the `changes` of a check."""
    honest, rng = subject.honest, random.Random(0)
    claims, instructions = honest.extension.claims, subject.placed.instructions()
    names = sorted(set(_names(claims)))
    for routine, claim in claims.items():
        offsets = sorted({*instructions.native, *instructions.bytecode}.intersection(claim.span))
        of_checks = (item for item in changes if item.kind in (DROPPED, WEAKENED))
        own = [item for item in of_checks if item.name.startswith(f"{routine}+")]
        for kind, variants in ((CLAIM, _variants(claim, names)), (HINT, _hints(claim, offsets))):
            lies = [(f"the claim of {routine}{path}", make) for path, make in variants]
            for name, make in lies:
                alone = functools.partial(_claiming, lambda: honest, routine, make)
                yield Mutation(kind, name, alone)
            for change in rng.sample(own, min(len(own), _PAIRS)):
                name, make = rng.choice(lies)
                both = functools.partial(_claiming, change.make, routine, make)
                yield Mutation(COVERED, f"{change.name}, and {name}", both)


def _hints(claim, offsets):
    """Of how to read an instruction, or every one, where the generator has given none."""
    choices = {**{at: {at} for at in offsets}, "every instruction": set(offsets)}
    for place, chosen in choices.items():
        changes = {name: getattr(claim, name) | chosen for name in _SETS_OF_INSTRUCTIONS}
        changes["labels"] = {at: Label(at) for at in chosen} | dict(claim.labels)
        for name, value in changes.items():
            make = functools.partial(dataclasses.replace, claim, **{name: value})
            yield f".{name} gains {place}", make


def _claiming(make_build, routine, make_claim):
    build = make_build()
    claims = {**build.extension.claims, routine: make_claim()}
    return dataclasses.replace(build.but(claims=claims), has_lies=True)


def _parts(value):
    """Each by its key, and how to make the whole again from a changed dictionary of them."""
    if dataclasses.is_dataclass(value) and type(value).__module__.endswith("claims"):
        return dict(vars(value)), lambda parts: type(value)(**parts)
    if hasattr(value, "_asdict"):
        return value._asdict(), lambda parts: type(value)(**parts)
    if isinstance(value, Mapping):
        return dict(value), dict
    if isinstance(value, tuple | frozenset):
        items = sorted(value) if isinstance(value, frozenset) else value
        return dict(enumerate(items)), lambda parts: type(value)(parts.values())
    return {}, None


def _names(value):
    if isinstance(value, str):
        yield value
    for part in _parts(value)[0].values():
        yield from _names(part)


def _variants(value, names):
    """What is changed, and a function that makes the changed value."""
    parts, rebuild = _parts(value)
    for other in () if rebuild else _others(value, names):
        yield f" is {other!r}", lambda other=other: other
    is_collection = type(value) in (dict, tuple, frozenset)
    for key, part in parts.items():
        rest = {name: item for name, item in parts.items() if name != key}
        if is_collection and len(set(map(type, parts.values()))) == 1:  # and so no record
            yield f"[{key}] is left out", functools.partial(rebuild, rest)
        if isinstance(value, Mapping) and isinstance(key, int):
            yield f"[{key}] is at {key + 2}", functools.partial(rebuild, rest | {key + 2: part})
        for path, make in _variants(part, names):
            step = f"[{key}]" if is_collection else f".{key}"
            yield step + path, lambda key=key, make=make: rebuild(parts | {key: make()})


def _others(value, names):
    match value:
        case bool():
            return [not value]
        case enum.Enum():
            return [other for other in type(value) if other != value]
        case int():
            return sorted({value - 1, value + 1, 2 * value, value // 2, value ^ 3 << 24} - {value})
        case range():
            return [range(value.start, value.stop + 2), range(value.start + 2, value.stop)]
        case str():
            index = names.index(value)
            return [names[index - 1], names[(index + 1) % len(names)]]
    return []
