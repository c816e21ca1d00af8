"""Changes to a module: blind ones to its bytes, and ones that keep its shape."""

import dataclasses
import enum
import functools
import struct
import zlib
from typing import NamedTuple

from facade import binary
from facade.core.model import Const, Invoke, JumpIf, JumpList, Label, Return, Symbol, Variable
from facade.core.proof import Bound
from facade.core.scope import Symbols
from facade.core.types import Int, Kind
from facade.operations import OPERATORS, SHIFTS
from facade.operations.arithmetic import COMPARISONS
from facade.security import verify
from facade.tools.prover import certify

_CHECKSUM = slice(6, 10)
_EDGES = [0, 1, 2, 3, 6, 7, 8, 15, 16, 17, 31, 32, 63, 64, 127, 128, 255, 256, 257, 29_999, 30_000]
_EDGES += [32_767, 32_768, 65_535, 65_536, 2**31 - 1, 2**32 - 1, 2**40]
_KINDRED_METHODS = [[*OPERATORS, *SHIFTS], list(COMPARISONS), ["+", "step"], ["random", "debug"]]


def mutant(seed, rng):
    """The binary form of a module that differs from the seed, as a rule."""
    if rng.random() < 0.3:
        return _with_bytes_changed(_encoded(seed), rng)
    if rng.random() < 0.05:
        return binary.encode(with_other_certificate(_certified(seed), rng))
    module = seed
    for _ in range(rng.choice([1, 2, 2, 3, 3, 4, 5])):
        module = rng.choice(_CHANGES)(module, rng)
    return binary.encode(module)


_encoded = functools.cache(binary.encode)
_certified = functools.cache(lambda module: certify(verify(module)))


def _with_bytes_changed(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        match rng.randrange(6):
            case 0:
                data[at] ^= 1 << rng.randrange(8)
            case 1:
                data[at] = rng.randrange(256)
            case 2 | 3:
                data[at] = (data[at] + rng.choice([-2, -1, 1, 2])) % 256
            case 4:
                data[at:at] = data[other : other + rng.randrange(1, 9)]
            case 5:
                del data[at : at + rng.randrange(1, 5)]
    data[_CHECKSUM] = struct.pack("<I", zlib.crc32(data[_CHECKSUM.stop :]))
    return bytes(data)


def near(number, rng):
    """Mostly off by a little, and else at the edge of some type or limit."""
    if rng.random() < 0.6:
        return number + rng.choice([-8, -2, -1, -1, 1, 1, 2, 4, 7, 16])
    return rng.choice(_EDGES) * rng.choice([1, 1, 1, -1])


# Changes to any part of the tree, which know nothing of what the part means.


class _Node(NamedTuple):
    path: tuple
    value: object
    field: tuple  # nodes with the same one can stand for each other in the binary form


def _children(value):
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return dict(enumerate(value)) if type(value) is tuple else value._asdict()
    return {}


def _nodes(value, path=(), field=()):
    for key, child in _children(value).items():
        if key != "source":
            inner = (type(value), key) if isinstance(key, str) else (*field, type(child) is int)
            yield _Node((*path, key), child, inner)
            yield from _nodes(child, (*path, key), inner)


def _replaced(value, path, new):
    if not path:
        return new
    children = _children(value)
    children[path[0]] = _replaced(children[path[0]], path[1:], new)
    return tuple(children.values()) if type(value) is tuple else type(value)(**children)


def _other_value(node, nodes, rng):
    value = node.value
    if isinstance(value, bool):
        return not value
    if isinstance(value, Kind):
        return Kind(rng.randrange(8))
    if isinstance(value, enum.Enum):
        return rng.choice(list(type(value)))
    if isinstance(value, int):
        is_count = node.path[-1] in ("size", "slot", "start", "length") or "slots" in node.path
        is_count |= "behaviour" in node.path
        return abs(near(value, rng)) if is_count else near(value, rng)
    if isinstance(value, bytes):
        return rng.randbytes(max(0, len(value) + rng.choice([-1, 0, 0, 1, 5])))
    is_addend = node.path[-2:-1] == ("sum",)
    if type(value) is tuple and value and not is_addend:
        return _reshuffled(value, rng)
    return rng.choice([other.value for other in nodes if other.field == node.field])


def _reshuffled(items, rng):
    items, i, j = list(items), rng.randrange(len(items)), rng.randrange(len(items))
    match rng.randrange(4):
        case 0:
            del items[i]
        case 1:
            items.insert(j, items[i])
        case 2:
            items.insert(j, items.pop(i))
        case 3:
            items[i - 1], items[i] = items[i], items[i - 1]
    return tuple(items)


def _change_where(is_wanted):
    def change(module, rng):
        nodes = list(_nodes(module))
        node = rng.choice([node for node in nodes if is_wanted(node)] or nodes)
        return _replaced(module, node.path, _other_value(node, nodes, rng))

    return change


def _is_proof(node):
    return not {"claim", "requires", "ensures"}.isdisjoint(node.path)


def _is_header(node):
    return "code" not in node.path and not _is_proof(node)


def _is_certificate(node):
    is_pair = node.path[-2:-1] in (("skips",), ("labels",))
    return "behaviour" in node.path[:-1] and not is_pair


def with_other_certificate(module, rng):
    """Its states, its effects or their order, which the code may then belie."""
    for _ in range(rng.choice([1, 1, 2])):
        module = _change_where(_is_certificate)(module, rng)
    return module


def _open_bound(module, rng):
    bounds = [node.path for node in _nodes(module) if isinstance(node.value, Bound)]
    if not bounds:
        return module
    return _replaced(module, (*rng.choice(bounds), rng.choice(["low", "high"])), None)


# Changes to the code that keep its types, so that the flow pass and the back end see them.


def _code_change(change):
    def changed(module, rng):
        places = [(i, j) for i, f in enumerate(module.functions) for j in range(len(f.code))]
        if not places:
            return module
        i, j = rng.choice(places)
        function = module.functions[i]
        code = change(function.code, j, Symbols(module).scope(function), rng)
        return _replaced(module, ("functions", i, "code"), code)

    return changed


def _other_operand(operand, scope, rng):
    type = scope.type_of(operand)
    if type is None:
        return operand
    if isinstance(operand, Const) and isinstance(type, Int) and rng.random() < 0.8:
        return Const(type.wrap(near(operand.value, rng)), type)
    names = [*scope.frame, *scope.symbols.objects, *scope.symbols.functions]
    others = [*map(Variable, scope.variables), *map(Symbol, names)]
    constant = Const(type.wrap(near(0, rng)) if isinstance(type, Int) else 0, type)
    return rng.choice([constant, *(other for other in others if scope.type_of(other) == type)])


def _varied(statement, scope, rng):
    def varied(field):
        operand = _other_operand(getattr(statement, field), scope, rng)
        return dataclasses.replace(statement, **{field: operand})

    match statement, rng.randrange(5):
        case Invoke(method=method), 0:
            kindred = [group for group in _KINDRED_METHODS if method in group] or [[method]]
            return dataclasses.replace(statement, method=rng.choice(rng.choice(kindred)))
        case Invoke(target=str(target)), 1 if target in scope.variables:
            alike = [n for n, type in scope.variables.items() if type == scope.variables[target]]
            return dataclasses.replace(statement, target=rng.choice(alike))
        case Invoke(arguments=arguments), 1 | 2 | 3 if arguments:
            i = rng.randrange(len(arguments))
            return _replaced(statement, ("arguments", i), _other_operand(arguments[i], scope, rng))
        case Invoke(), _:
            return varied("receiver")
        case JumpIf(), _:
            return varied("condition")
        case JumpList(), _:
            return varied("index")
        case Return(value), _ if value:
            return varied("value")
    return statement


@_code_change
def _vary_statement(code, at, scope, rng):
    return (*code[:at], _varied(code[at], scope, rng), *code[at + 1 :])


@_code_change
def _add_statement(code, at, scope, rng):
    model = rng.choice([s for s in code[: at + 3] if not isinstance(s, Label)] or code)
    return (*code[:at], _varied(model, scope, rng), *code[at:])


@_code_change
def _reshuffle_code(code, at, scope, rng):
    return _reshuffled(code, rng)


_CHANGES = [
    *[_vary_statement] * 6,
    *[_add_statement] * 2,
    _reshuffle_code,
    _open_bound,
    *[_change_where(_is_proof)] * 2,
    _change_where(lambda node: _is_proof(node) and type(node.value) is int),
    _change_where(_is_header),
    _change_where(lambda node: _is_header(node) and type(node.value) is int),
    _change_where(lambda node: isinstance(node.value, Int)),
    _change_where(lambda node: True),
]
