"""Which part of a loop's test is worth writing twice: in front of the loop, and at its foot."""

from pycparser import c_ast

from facade.tools.c.nodes import StatementExpression
from facade.tools.c.source import Node, descendants


def split_test(condition: Node, is_nested: bool) -> tuple[Node | None, list[Node]]:
    """The part to write twice, if there is one, and the conditions that must hold after it.

    A counter's test must be at the foot. An inner loop is entered often, and may end at once.
    """
    if is_nested and _is_plain(condition):
        return condition, []
    rest: list[Node] = []
    while isinstance(condition, c_ast.BinaryOp) and condition.op == "&&":
        rest.insert(0, condition.right)
        condition = condition.left
    if _is_plain(condition) and _may_count(condition):
        return condition, rest
    return None, [condition, *rest]


def _is_plain(test: Node) -> bool:
    """A test with statements in it may have labels and statics, so there must be only one of it."""
    return not any(isinstance(n, c_ast.FuncCall | StatementExpression) for n in descendants(test))


def _may_count(test: Node) -> bool:
    tested = test.left if isinstance(test, c_ast.BinaryOp) and test.op != "||" else test
    return not any(map(_reads_element, descendants(tested)))


def _reads_element(node: Node) -> bool:
    return isinstance(node, c_ast.ArrayRef) or (isinstance(node, c_ast.UnaryOp) and node.op == "*")
