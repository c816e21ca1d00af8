"""The nodes of the syntax tree that pycparser has no class for, and a walk of the tree."""

from collections.abc import Iterator
from dataclasses import dataclass

from facade.tools.c.source import Node


@dataclass(eq=False)
class _Node:
    """As pycparser's nodes do, it iterates over its children."""

    coord: Node

    def __iter__(self) -> Iterator[Node]:
        parts = (value for name, value in vars(self).items() if name not in ("coord", "inferred"))
        items = (item for part in parts for item in (part if isinstance(part, list) else [part]))
        return (item for item in items if item is not None)


@dataclass(eq=False)
class Typeof(_Node):
    operand: Node  # a type name or an expression, or None for `__auto_type`
    inferred: Node = None  # the initialiser of that, which is a child of the declaration


@dataclass(eq=False)
class StatementExpression(_Node):
    block: Node


@dataclass(eq=False)
class GenericSelection(_Node):
    control: Node
    types: list[Node]  # None stands for `default`
    values: list[Node]


@dataclass(eq=False)
class ConstantRange(_Node):
    """`first ... last`, in a case or a designator."""

    first: Node
    last: Node


class EllipsisParameter(_Node):
    name = "__camille_arguments"  # by which `va_start` finds it


class Assembly(_Node):
    """It is refused only if its function is translated."""


def descendants(node: Node) -> list[Node]:
    """The node and all that is in it."""
    found = [node]
    for parent in found:
        found.extend(parent)
    return found


def contains(node: Node, *classes: type) -> bool:
    return any(isinstance(item, classes) for item in descendants(node))
