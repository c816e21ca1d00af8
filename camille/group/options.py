"""A scenario's faults and outages in the words of the command line, both ways."""

import re

from camille.group.scenario import Behaviour, Fault, Outage, Scenario
from facade.core.errors import RefusedError

_NUMBER = "[0-9]{1,9}"
_TICKS = f"({_NUMBER})-({_NUMBER})"


def read_fault(word: str) -> Fault:
    kinds = "|".join(Behaviour)
    form = f"SEAT:KIND or SEAT:KIND@TICK, where KIND is one of {', '.join(Behaviour)}"
    seat, kind, start = _parts(f"({_NUMBER}):({kinds})(?:@({_NUMBER}))?", word, form)
    return Fault(int(seat), Behaviour(kind), int(start))


def read_outage(word: str) -> Outage:
    pattern = f"({_NUMBER}(?:,{_NUMBER})*)@{_TICKS}"
    seats, start, end = _parts(pattern, word, "SEATS@FROM-TO, such as 0,1@10-90")
    return Outage(tuple(sorted(set(map(int, seats.split(","))))), range(int(start), int(end)))


def read_ticks(word: str) -> range:
    start, end = _parts(_TICKS, word, "FROM-TO, such as 10-90")
    return range(int(start), int(end))


def _parts(pattern: str, word: str, form: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, "".join(word.lower().split()))
    if not match:
        raise RefusedError(f"{word!r} is not {form}")
    return match.groups("0")


def command_for(scenario: Scenario) -> str:
    words = [
        f"camille group --members {scenario.members} --messages {scenario.messages}",
        f"--loss {scenario.loss} --seed {scenario.seed}",
        *(f"--fault {each.seat}:{each.behaviour}@{each.start}" for each in scenario.faults),
        *(f"--partition {_outage(each)}" for each in scenario.partitions),
        *(f"--cut {_outage(each)}" for each in scenario.cuts),
        *(f"--storm {ticks.start}-{ticks.stop}" for ticks in scenario.storms),
        *(f"--newcomer {seat}" for seat in scenario.newcomers),
        *["--purse"] * scenario.purse,
        *["--crash-tolerant"] * scenario.crash_tolerant,
    ]
    return " ".join(word.removesuffix("@0") for word in words)


def _outage(outage: Outage) -> str:
    return f"{','.join(map(str, outage.seats))}@{outage.ticks.start}-{outage.ticks.stop}"
