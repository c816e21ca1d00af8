"""The command that shows where time and RAM go."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

import camille
from camille.cli import arguments, calling
from camille.cli.arguments import (
    Avr,
    Bytecode,
    Components,
    Json,
    Key,
    Originals,
    Script,
    Seed,
)
from camille.cli.listings import say_avr
from camille.cli.output import fields_of, note_debug, say, say_json, say_table
from camille.cli.send import exchange_json
from camille.cli.sources import Define, Export, Include, compiler_for, files_of, take_program
from camille.cli.surroundings import With, system_components

if TYPE_CHECKING:
    from camille.program.quoting import SourceTexts

Words = Annotated[
    list[str],
    typer.Argument(
        metavar="PROGRAM...|CARD [FUNCTION [ARG...]]",
        help="A program goes onto a throw-away card. On a card, the function is NAME.FUNCTION.",
    ),
]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many source lines to show.")]


def profile(
    words: Words,
    script: Script = None,
    originals: Originals = None,
    others: With = None,
    top: Top = 15,
    avr: Avr = False,
    include: Include = None,
    define: Define = None,
    export: Export = None,
    bytecode: Bytecode = False,
    component: Components = None,
    key: Key = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show where the time and RAM of a call or a script go."""
    from camille.program.files import is_program

    target, rest = take_program(words)
    function = rest[0] if rest else None
    if (function is None) == (script is None):
        raise typer.BadParameter("give either a function or --script")
    components = system_components(component)
    if is_own := is_program(files_of(target)[0]):
        if originals:
            raise typer.BadParameter("--program goes with a card")
        card, programs = camille.Card.new(seed=seed), [*([item] for item in others or ()), target]
    elif others:
        raise typer.BadParameter("--with goes with a program")
    else:
        with camille.Card.open(target[0], key, seed) as stored:
            card, programs = stored.copy(), [[item] for item in originals or ()]
    compiler = compiler_for([program[0] for program in programs], include, define, export)
    extensions = []
    for program in programs:
        twin = card.copy()  # a session would move the card's own random generator
        is_dependency = is_own and program is not target
        as_bytecode = bytecode and not is_dependency
        chosen = compiler.for_dependencies() if is_dependency else compiler
        with chosen.built(program, as_bytecode, twin.policy()) as module:
            extensions.append(twin.bind(module, components, as_bytecode))
            if is_own:
                card.load(extensions[-1])
    if is_own and function:
        function = calling.qualified(extensions[-1].module, function)

    outcome = None
    if function is not None:
        values = arguments.read_arguments(card.copy(), function, rest[1:])
        outcome, report = camille.profile_call(card, function, *values, programs=extensions)
        fields = _show_outcome(outcome, as_json)
    else:
        steps = camille.read_script(str(script))
        responses, report = camille.profile_script(card, steps, extensions)
        fields = _show_answers([s for s in steps if isinstance(s, bytes)], responses, as_json)

    if as_json:
        say_json(fields | fields_of(report, code=avr))
    else:
        texts = compiler.texts([file for program in programs for file in program])
        _say_profile(report, texts, top, avr)
    if outcome:
        calling.exit_if_trapped(outcome)


def _show_outcome(outcome: camille.CallResult, as_json: bool) -> dict[str, object]:
    note_debug(outcome.debug)
    if not as_json:
        calling.say_outcome(outcome)
    return calling.outcome_json(outcome)


def _show_answers(
    apdus: list[bytes], responses: list[camille.Response], as_json: bool
) -> dict[str, object]:
    for response in responses:
        note_debug(response.debug)
    if not as_json:
        counts = Counter(response.sw for response in responses)
        answers = ", ".join(f"{count} x {sw:04X}" for sw, count in counts.items())
        say(f"answers: {answers or 'none'}")
    return {"exchanges": list(map(exchange_json, apdus, responses))}


def _say_profile(report: camille.Profile, texts: SourceTexts, top: int, avr: bool) -> None:
    say(f"cycles: {report.cycles}")
    _say_time(report)
    _say_ram(report)
    _say_functions(report)
    _say_lines(report, texts, top)
    if report.ram.peak is None:
        say()
        say("Functions, lines, checks and statics are not known without the card's key.")
    for extension in report.checks:
        _say_checks(report, extension, texts)
    if avr:
        for code in report.code.values():
            say_avr(code, texts, with_cycles=True)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _say_time(report: camille.Profile) -> None:
    from emulator import CLOCK_HZ

    time = report.time
    parts = {
        "computing, with the kernel's": time.computing,
        "persistent writes": time.persistent_writes,
        "wire": time.wire,
        "in all": time.total,
    }
    rows = [
        (name, cycles, f"{1000 * cycles / CLOCK_HZ:.2f}", _share(cycles, time.total))
        for name, cycles in parts.items()
    ]
    say()
    say_table(("the reader waits for", ">cycles", ">ms", ">share"), rows)


def _say_ram(report: camille.Profile) -> None:
    ram = report.ram
    say()
    if ram.peak is None:
        say(f"peak stack: {ram.stack} bytes")
    else:
        parts = f"kernel {ram.kernel}, statics {ram.statics}, stack {ram.stack}"
        say(f"peak RAM: {ram.peak} of {ram.size} bytes ({parts})")


def _say_functions(report: camille.Profile) -> None:
    rows = [
        (
            cost.cycles,
            _share(cost.cycles, report.cycles),
            cost.extension or "",
            cost.function or "?",
        )
        for cost in report.functions
    ]
    if rows:
        say()
        say_table((">cycles", ">share", "extension", "function"), rows)


def _say_lines(report: camille.Profile, texts: SourceTexts, top: int) -> None:
    rows = [
        (
            cost.cycles,
            _share(cost.cycles, report.cycles),
            str(cost.source or f"{cost.extension}, helpers"),
            texts.text(cost.source) if cost.extension in report.code else "",
        )
        for cost in report.lines[:top]
    ]
    if rows:
        say()
        say_table((">cycles", ">share", "line", "source"), rows)


def _say_checks(report: camille.Profile, extension: str, texts: SourceTexts) -> None:
    checks = report.checks[extension]
    say()
    if checks is None:
        say(f"The functions and checks of {extension} are not known: name it with --program.")
        return
    if not checks:
        say(f"no run-time check is left in {extension}")
        return
    total = sum(check.cycles for check in checks)
    say(f"the checks left in {extension} take {total:,} cycles ({_share(total, report.cycles)})")
    rows = [
        (check.cycles, ", ".join(check.kinds), str(check.source or ""), texts.text(check.source))
        for check in checks
    ]
    say_table((">cycles", "check", "line", "source"), rows)
