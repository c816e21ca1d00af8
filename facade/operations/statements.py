"""What a statement reads, where it may jump, and whose line it has once it is inlined."""

from collections.abc import Iterator

from facade.core.errors import Source
from facade.core.model import Jump, JumpIf, JumpList, Statement, Variable, operands_of


def variables_read(statement: Statement) -> Iterator[str]:
    return (operand.name for operand in operands_of(statement) if isinstance(operand, Variable))


def labels_of(statement: Statement) -> tuple[str, ...]:
    if isinstance(statement, (Jump, JumpIf)):
        return (statement.label,)
    return statement.labels if isinstance(statement, JumpList) else ()


def inlined_at(source: Source, call: Source) -> Source:
    """A library function has the line of its call, which is not named twice."""
    if source == call and not source.callers:
        return call
    return Source(source.file, source.line, (*source.callers, *call.chain))
