"""Each shorthand, on every short sequence of events, against what the manual says of it."""

import itertools

import pytest

from facade.core.proof import Action
from facade.security.events import Event
from facade.security.game import refute
from facade.security.model import Edge, Model
from facade.security.policy import parse_policy

EVENTS = {
    "r": Event(Action.READ, "m", "key"),
    "k": Event(Action.WRITE, "m", "key"),
    "w": Event(Action.WRITE, "m", "balance"),
    "c": Event(Action.CHANGE, "m", "statics"),
    "d": Event(Action.SEND, "", "debug"),
    "s": Event(Action.SEND, "", "reply"),
    "(": Event(Action.CALL, "m", "f"),
    ")": Event(Action.RETURN, "m", "f"),
    "y": Event(Action.RETURN, "m", "ok", 0, is_result=False),
    "n": Event(Action.RETURN, "m", "ok", 0),
    "?": Event(Action.RETURN, "m", "ok"),
}


def traces(letters, length=5):
    """Without recursion. A reply ends a command."""
    for size in range(length + 1):
        for trace in map("".join, itertools.product(letters, repeat=size)):
            brackets = "".join(letter for letter in trace if letter in "()")
            if ("()" * length).startswith(brackets) and "s" not in trace[:-1]:
                yield trace


def holds(clause, trace):
    edges = [[Edge(EVENTS[letter], state + 1)] for state, letter in enumerate(trace)]
    return refute(Model([*edges, []]), clause.demand.formula) is None


def is_inside(trace, index):
    return trace[:index].count("(") > trace[:index].count(")")


def keeps_secret(trace):
    for index in (index for index, letter in enumerate(trace) if letter == "r"):
        if is_inside(trace, index):
            if set(trace[index:].partition(")")[0]) & set("wcd"):
                return False
        elif set(trace[index:]) & set("ds"):
            return False
    return True


def written_outside(trace):
    return [i for i, letter in enumerate(trace) if letter == "w" and not is_inside(trace, i)]


CASES = [
    ("never write balance", "wkc", lambda trace: "w" not in trace),
    ("never write unless in m.f", "wc()", lambda trace: not written_outside(trace)),
    ("never write in f", "wc()", lambda trace: len(written_outside(trace)) == trace.count("w")),
    ("no write before success of m.ok", "wyn?", lambda trace: "w" not in trace.partition("y")[0]),
    (
        "no write before success of m.ok unless in m.f",
        "wyn()",
        lambda trace: not written_outside(trace.partition("y")[0]),
    ),
    (
        "no write after return ok == 0",
        "wyn?",
        lambda trace: "w" not in trace.replace("?", "n").partition("n")[2],
    ),
    ("no send after read key", "rwds", lambda t: not set(t.partition("r")[2]) & set("ds")),
    ("no send after read key unless in m.f", "rkwcds()", keeps_secret),
]


@pytest.mark.parametrize(("text", "letters", "meaning"), CASES, ids=[case[0] for case in CASES])
def test_meaning(text, letters, meaning):
    (clause,) = parse_policy(text, "policy").clauses
    verdicts = {trace: holds(clause, trace) for trace in traces(letters, 4 + (len(letters) < 7))}
    assert [trace for trace, verdict in verdicts.items() if verdict != meaning(trace)] == []
    assert set(verdicts.values()) == {True, False}


def test_recursion_does_not_launder_a_secret():
    (clause,) = parse_policy("no send after read key unless in m.f", "policy").clauses
    assert not holds(clause, "(r()c)")
