"""The shape of a function's code: its blocks, and what is live in each."""

import itertools
from dataclasses import dataclass

from facade.core.model import (
    Function,
    Invoke,
    Jump,
    Label,
    Return,
    Statement,
    labels_of,
    variables_read,
)
from facade.tools.liveness import Accesses, Liveness


@dataclass(eq=False)
class Run:
    """Statements with no label or jump among them but the first and the last."""

    start: int
    statements: list[Statement]
    successors: list["Run"]

    def accesses(self) -> Accesses[str]:
        return Accesses.of(
            (variables_read(s), [s.target] if isinstance(s, Invoke) and s.target else [])
            for s in self.statements
        )


def runs_of(function: Function) -> list[Run]:
    runs = [Run(0, [], [])]
    for index, statement in enumerate(function.code):
        if isinstance(statement, Label):
            runs.append(Run(index, [], []))
        runs[-1].statements.append(statement)
        if not isinstance(statement, Label | Invoke):
            runs.append(Run(index + 1, [], []))
    named = {s.name: run for run in runs for s in run.statements[:1] if isinstance(s, Label)}
    for run, following in itertools.pairwise(runs):
        last = run.statements[-1] if run.statements else None
        run.successors = [named[label] for label in labels_of(last)] if last else []
        if not isinstance(last, Jump | Return):
            run.successors.append(following)
    return runs[:-1]


def liveness_of(runs: list[Run]) -> Liveness[Run, str]:
    return Liveness({run: run.successors for run in runs}, {run: run.accesses() for run in runs})
