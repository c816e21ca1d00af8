"""What it costs a group of cards to deliver a message. No run that fails a check gives a figure."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from camille.bench.measure import Table, WrongResultError
from camille.group.checks import violations
from camille.group.member import blank_card
from camille.group.scenario import Behaviour, Fault, Scenario
from camille.group.simulation import run_group
from firmware import abi

_SCENARIOS = {
    "4 cards": Scenario(messages=5, loss=0),
    "4 cards, crash-tolerant": Scenario(messages=5, loss=0, crash_tolerant=True),
    "4 cards, 10% loss": Scenario(messages=5),
    "4 cards, 10% loss, a liar, the purse": Scenario(
        messages=5, faults=(Fault(2, Behaviour.EQUIVOCATE),), purse=True
    ),
    "7 cards": Scenario(members=7, loss=0),
}


@dataclass(frozen=True)
class GroupCost:
    """For each message that the whole group delivers, and of all its cards together."""

    name: str
    cycles: int
    frames: float
    page_writes: float
    peak_ram: int  # of one card


@dataclass(frozen=True)
class GroupResult:
    runs: tuple[GroupCost, ...]
    code_bytes: dict[str, int]  # by extension
    static_bytes: int

    def to_json(self) -> object:
        return asdict(self)

    def tables(self) -> Iterator[Table]:
        rows = [["", "cycles", "frames", "page\nwrites", "peak RAM\nof a card"]]
        for run in self.runs:
            shares = [f"{run.cycles:,}", f"{run.frames:.1f}", f"{run.page_writes:.1f}"]
            rows.append([run.name, *shares, f"{run.peak_ram:,}"])
        sizes = ", ".join(f"{name} {size:,}" for name, size in self.code_bytes.items())
        notes = (f"Bytes of code: {sizes}. Bytes of statics: {self.static_bytes}.",)
        yield Table("group: for each message that all its cards deliver", rows, notes)


def measure_group() -> GroupResult:
    directory = blank_card(0, has_purse=True).directory()
    statics_end = directory.find("cobfit").header.fence
    runs = tuple(_cost(*named, statics_end - abi.RAM_START) for named in _SCENARIOS.items())
    code_bytes = {each.name: each.record.code_bytes for each in directory.extensions}
    return GroupResult(runs, code_bytes, statics_end - directory.statics)


def _cost(name: str, scenario: Scenario, fixed_ram: int) -> GroupCost:
    run = run_group(scenario)
    if found := violations(run):
        raise WrongResultError(f"{name}: {found[0]}")
    costs, count = run.costs, len(run.delivered)
    shares = costs.cycles // count, costs.frames / count, costs.page_writes / count
    return GroupCost(name, *shares, fixed_ram + costs.peak_stack)
