"""Builds names, numbers and types from their syntax trees."""

import functools
import itertools
import json
import operator
from typing import Any

import lark

from facade.core import limits
from facade.core.errors import RefusedError, require, require_at_most
from facade.core.proof import Action
from facade.core.types import (
    BYTES,
    Access,
    Does,
    FunctionType,
    InstanceType,
    Int,
    Kind,
    RefType,
    Type,
    parts_of,
)


def of_type(items: tuple[Any, ...], kind: type) -> tuple[Any, ...]:
    return tuple(item for item in items if isinstance(item, kind))


@lark.v_args(inline=True)
class WordBuilder(lark.visitors.Transformer_NonRecursive[lark.Token, Any]):
    """It and its subclasses have one method for each rule of the grammar."""

    def NAME(self, token: str) -> str:
        return str(token)

    def SYMBOL(self, token: str) -> str:
        return token[1:]

    def INT(self, token: str) -> int:
        return int(token, 16 if "x" in token else 10)

    def HEX(self, token: str) -> bytes:
        try:
            return bytes.fromhex(token[1:-1])
        except ValueError:
            raise RefusedError("hex data needs two digits for each byte") from None

    def STRING(self, token: str) -> str:
        try:
            text: str = json.loads(token)
        except ValueError:
            raise RefusedError("a string has a bad escape or a control character") from None
        require(text.isprintable(), None, "a name must be printable")
        return text

    def does(self, effects: Does | None) -> Does:
        return Does.ALL if effects is None else effects

    def effects(self, *actions: Action) -> Does:
        return functools.reduce(operator.or_, (Does[item.name] for item in actions), Does.NOTHING)

    def action(self, word: str) -> Action:
        return Action(word)

    def kinds(self, *kinds: Kind) -> Kind:
        return functools.reduce(operator.or_, kinds, Kind.NONE)

    def reference(self, layout: str | None) -> RefType:
        return RefType(layout or BYTES)

    def code(self, *types: Any) -> FunctionType:
        """Size is checked here too, since even comparing types recurses."""
        type = FunctionType(types[:-2], *types[-2:])
        parts = list(itertools.islice(parts_of(type), limits.MAX_TYPE_PARTS + 1))
        require_at_most(len(parts), limits.MAX_TYPE_PARTS, "parts in a type", None)
        return type

    def result(self, type: Type | None = None) -> Type | None:
        return type

    def memory(self, word: str) -> Kind:
        return Kind[word.upper()]

    def access(self, word: str) -> Access:
        return Access[word.upper()]

    def integer(self, word: str) -> Int:
        return Int[word.upper()]

    layout_name = str
    instance = InstanceType
