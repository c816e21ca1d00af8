"""The systems of the case files, with one or two parts changed at random."""

import dataclasses
import functools
import random
from collections import defaultdict

from facade.core.errors import Source
from facade.core.model import Role
from facade.core.types import Int
from tests.facade.interpreter.test_cases import CASES
from tests.facade.linking.test_cases import CASES as LINKING_CASES
from tests.facade.systems import Command, read_modules


def _children(value):
    if dataclasses.is_dataclass(value) and not isinstance(value, Source):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(enumerate(value)) if type(value) is tuple else {}


def _parts(value, path=(), place=None):
    """Each part, with the way to it and with a key that those which could stand there share."""
    yield path, place, value
    for key, child in _children(value).items():
        inner = (place, "item") if type(value) is tuple else (type(value), key)
        yield from _parts(child, (*path, key), inner)


def _with(value, path, new):
    if not path:
        return new
    key, *rest = path
    child = _with(_children(value)[key], rest, new)
    if type(value) is tuple:
        return (*value[:key], child, *value[key + 1 :])
    return dataclasses.replace(value, **{key: child})


def _copied(value):
    """The audit knows statements and functions by their identity, so none may stand twice."""
    if type(value) is tuple:
        return tuple(map(_copied, value))
    parts = {key: _copied(child) for key, child in _children(value).items()}
    return dataclasses.replace(value, **parts) if parts else value


@functools.cache
def _originals():
    systems = [tuple(read_modules(path)) for path in (*CASES, *CASES, *LINKING_CASES)]
    anywhere = defaultdict(list)
    for system in systems:
        for _, place, value in _parts(system):
            anywhere[place].append(value)
    return systems, anywhere


def _has_integers_alone(type):
    return all(isinstance(part, Int | None) for part in (*type.parameters, type.result))


def mutant(seed):
    """Its modules, and commands for them."""
    rng, (systems, anywhere) = random.Random(seed), _originals()
    system = rng.choice(systems)
    for _ in range(rng.randint(1, 2)):
        parts = [part for part in _parts(system) if part[0] and not isinstance(part[2], Source)]
        path, place, old = rng.choice(parts)
        nearby = [value for _, other, value in parts if other == place]
        new = rng.choice(rng.choice([nearby, nearby, anywhere[place]]))
        if type(old) is tuple and rng.random() < 0.6:
            joined = [*old, *new[:1]]
            new = tuple(item for item in joined if rng.random() < 0.85)
        system = _with(system, path, _copied(new))
    commands = [
        Command(module.name, function.name, (rng.randrange(2),) * len(function.parameters))
        for module in system
        for function in module.functions
        if function.role is Role.EXPORT and _has_integers_alone(function.type)
    ]
    return system, rng.choices(commands, k=8) if commands else []
