"""Random changes to real images: python -m tests.camille.checking.campaign 10000"""

import random
from collections import Counter
from dataclasses import dataclass, field

import typer

from avr_backend.annotate import annotate
from avr_backend.check.checker import check
from avr_backend.check.faults import Rule
from avr_backend.isa.instructions import FORMS
from camille.bench.suites import SUITES, load_suite
from firmware import abi
from tests.avr_backend.bare import encode
from tests.camille.checking.images import NOTHING, bytes_of, native_code, subject, written
from tests.camille.checking.trial import Trial, computed_accesses

_OWN = ("plain.c", "pointers.c", "linked.facade")
SMALL = [(file, is_bytecode) for file in _OWN for is_bytecode in (False, True)]
_BENCHMARKS = sorted(item.sources[0] for suite in SUITES for item in load_suite(suite).values())
ALL = SMALL * 4 + [(file, index % 3 == 2) for index, file in enumerate(_BENCHMARKS * 2)]

KEPT_TO_IT = "kept to all that is claimed"
STOPPED = "was stopped at a computed address"
STRAYED = "strayed after a computed store or jump"
NOT_RUN = "links another extension, and was not run"
FAULT = "broke a claim"


@dataclass
class Tally:
    caught: Counter = field(default_factory=Counter)  # by the rule that was broken first
    alone: Counter = field(default_factory=Counter)  # and no other was
    misbehaved: Counter = field(default_factory=Counter)  # when those were run all the same
    survivors: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


def mutate(rng, submission):
    """Flips a bit, or drops, replaces or swaps an instruction, or changes an operand."""
    spans = [item.span for item in (*submission.outlines, *submission.grants.tables)]
    at = rng.choice(rng.choices(spans, list(map(len, spans)))[0])
    code = next((native_code(submission, o) for o in submission.outlines if at in o.span), [])
    index = next((i for i, item in enumerate(code) if item.address <= at < item.end), None)
    way = rng.choice(["flip", "drop", "replace", "swap", "operand"])
    if index is None or way == "flip":
        (byte,) = bytes_of(submission, range(at, at + 1))
        return written(submission, at, bytes([byte ^ 1 << rng.randrange(8)]))
    old = code[index]
    if way == "swap":
        pair = (
            bytes_of(submission, range(i.address, i.end)) for i in code[index : index + 2][::-1]
        )
        return written(submission, old.address, b"".join(pair))
    if way == "drop":
        return written(submission, old.address, encode(NOTHING) * (old.size // 2))
    form = FORMS[old.name] if way == "operand" else rng.choice(list(FORMS.values()))
    operands = [rng.choice(item.values) for item in form.fields]
    if way == "operand" and len(operands) == 2:
        kept = rng.randrange(2)
        operands[kept] = old.operands[kept]
    return written(submission, old.address, form.encode(operands))


def judge(trial, submission, program):
    """How a run ends, and why. A second one has other garbage in its registers, flags and stack."""
    run = trial.run(submission, program, 0)
    computed = computed_accesses(submission, program)
    made = {at: may_harm for at, may_harm in computed.items() if at in run.visited}
    if run.complaint:
        is_in_interpreter = made and (run.stopped_at or 0) >= abi.ROM_START
        if run.stopped_at in computed or is_in_interpreter:
            return STOPPED, run.complaint
        return STRAYED if any(made.values()) else FAULT, run.complaint
    routines = program.routines.values()
    is_all_tracked = not any(item.outline.bytecode or item.permit.object_bytes for item in routines)
    if is_all_tracked and not made and trial.run(submission, program, 1).outcome != run.outcome:
        return FAULT, "depends on garbage"
    return KEPT_TO_IT, None


def run(sources, count, seed=0):
    tally, trials, seen = Tally(), {}, set()
    rng = random.Random(seed)
    for number in range(count):
        source = sources[number % len(sources)]
        original = subject(*source).submission
        if source not in trials:
            trials[source] = Trial(subject(*source)) if original.grants.runs_alone else None
            seen.add(hash(original.code))
        while hash((mutant := mutate(rng, original)).code) in seen:
            pass
        seen.add(hash(mutant.code))
        _try(tally, trials[source], mutant, f"mutant {number}, of {source}")
    return tally


def _try(tally, trial, mutant, name):
    program = mutant.program()
    faults = check(program, annotate(program)).faults
    if faults:
        rule = faults[0].rule
        tally.caught[rule] += 1
        tally.alone[rule] += all(fault.rule is rule for fault in faults)
        if trial and Rule.BYTECODE not in {fault.rule for fault in faults}:
            tally.misbehaved[rule] += judge(trial, mutant, program)[0] != KEPT_TO_IT
        return
    end, complaint = judge(trial, mutant, program) if trial else (NOT_RUN, None)
    tally.survivors[end] += 1
    if end == FAULT:
        tally.faults.append(f"{name}: {complaint}")


def main(count: int, seed: int = 0):
    """Tries so many distinct mutants of the benchmarks and of this folder's subjects."""
    tally = run(ALL, count, seed)
    print("| rule | caught first | by it alone | seen to misbehave |\n|---|--:|--:|--:|")
    for rule in Rule:
        counts = (counter[rule] for counter in (tally.caught, tally.alone, tally.misbehaved))
        print(f"| {rule.value} | {' | '.join(f'{count:,}' for count in counts)} |")
    print("\n| a mutant that passed | |\n|---|--:|")
    for end in (KEPT_TO_IT, STOPPED, STRAYED, NOT_RUN, FAULT):
        print(f"| {end} | {tally.survivors[end]:,} |")
    print(*tally.faults, sep="\n")
    raise typer.Exit(int(bool(tally.faults)))


if __name__ == "__main__":
    typer.run(main)
