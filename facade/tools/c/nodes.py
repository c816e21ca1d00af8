"""The nodes of the syntax tree that pycparser has no class for. Each iterates over its children."""

from collections.abc import Iterator
from dataclasses import dataclass

from facade.tools.c.source import Node


@dataclass(eq=False)
class Typeof:
    """Of a type name or an expression. For `__auto_type` it is of the declaration's initialiser."""

    operand: Node
    coord: Node
    is_inferred: bool = False

    def __iter__(self) -> Iterator[Node]:
        return iter(() if self.is_inferred else (self.operand,))


@dataclass(eq=False)
class StatementExpression:
    block: Node
    coord: Node

    def __iter__(self) -> Iterator[Node]:
        yield self.block


@dataclass(eq=False)
class GenericSelection:
    control: Node
    associations: list[tuple[Node | None, Node]]  # a type name or `default`, and an expression
    coord: Node

    def __iter__(self) -> Iterator[Node]:
        yield self.control
        yield from (part for pair in self.associations for part in pair if part is not None)


@dataclass(eq=False)
class ConstantRange:
    """`first ... last`, in a case or a designator."""

    first: Node
    last: Node
    coord: Node

    def __iter__(self) -> Iterator[Node]:
        return iter((self.first, self.last))


@dataclass(eq=False)
class EllipsisParameter:
    """`va_start` finds it by this name."""

    name = "__camille_arguments"
    coord: Node

    def __iter__(self) -> Iterator[Node]:
        return iter(())


@dataclass(eq=False)
class Assembly:
    """It is refused only if its function is translated."""

    coord: Node

    def __iter__(self) -> Iterator[Node]:
        return iter(())


def descendants(node: Node) -> list[Node]:
    """The node and all that is in it."""
    found = [node]
    for parent in found:
        found.extend(parent)
    return found
