"""The command that shows what a program becomes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

import camille
from camille.cli.arguments import Avr, Bytecode, Components, Json, Key, Programs, Ram
from camille.cli.listings import say_avr, say_beside_source
from camille.cli.output import fields_of, hex_of, say, say_json, say_table
from camille.cli.sources import Define, Export, Include, compiler_for
from camille.cli.surroundings import OnCard, With, scratch_card, system_components

if TYPE_CHECKING:
    from camille.program.quoting import SourceTexts
    from camille.reports.inspection import FunctionReport

Facade = Annotated[bool, typer.Option("--facade", help="Show the FAÇADE beside the source.")]
Model = Annotated[bool, typer.Option("--model", help="Show the model that policies are held to.")]
Dot = Annotated[bool, typer.Option("--dot", help="Print that model alone, for Graphviz.")]
Entry = Annotated[
    str | None, typer.Option(metavar="FUNCTION", help="Draw the commands that start there alone.")
]


def inspect(
    programs: Programs,
    facade: Facade = False,
    avr: Avr = False,
    model: Model = False,
    dot: Dot = False,
    entry: Entry = None,
    card: OnCard = None,
    key: Key = None,
    others: With = None,
    ram: Ram = None,
    bytecode: Bytecode = False,
    component: Components = None,
    include: Include = None,
    define: Define = None,
    export: Export = None,
    as_json: Json = False,
) -> None:
    """Show a program's signatures, bindings, effects, checks and bounds."""
    from facade.security.policy import parse_policy

    if dot and as_json:
        raise typer.BadParameter("--dot and --json each want standard output for itself")
    components, is_drawn = system_components(component), model or dot or entry is not None
    # Only a card with a policy keeps what its extensions do.
    lenient = parse_policy("formula true", "") if is_drawn else None
    compiler = compiler_for([programs[0], *(others or ())], include, define, export)
    surroundings = (card, key, others, compiler, components, lenient)
    scratch = scratch_card(*surroundings, ram=ram) if card or others or ram is not None else None
    policy = scratch.policy() if scratch else None
    if is_drawn and not card:  # so that the drawing has each call that a policy could speak of
        policy = parse_policy("formula [call] true", "")
    with compiler.built(programs, bytecode, policy) as module:
        report = camille.inspect(module, scratch, components, bytecode)
        drawing = camille.draw_model(module, scratch, components, entry) if is_drawn else None
    if drawing and dot:
        for line in drawing.as_dot().splitlines():
            say(line.expandtabs(4))
        return
    if as_json:
        functions = {name: fields_of(f, facade=facade) for name, f in report.functions.items()}
        drawn = {"model": drawing.arrows} if drawing else {}
        say_json(fields_of(report, code=avr) | {"functions": functions} | drawn)
        return
    texts = compiler.texts([*programs, *(others or ())])
    _say_memory(report)
    _say_functions(report)
    _say_bounds(report, texts)
    _say_sites(report, texts)
    _say_effects(report)
    _say_checks(report, texts)
    if drawing:
        _say_model(drawing, texts)
    if facade:
        for name, function in report.functions.items():
            say()
            say(f"{function.role} @{name}{function.signature}")
            say_beside_source(((item.text, item.source) for item in function.facade), texts)
    if avr:
        say_avr(report.code, texts, with_cycles=False)


def _say_memory(report: camille.Inspection) -> None:
    aid = f", AID {hex_of(report.aid)}" if report.aid else ""
    say(f"extension {report.name}{aid}" + ", the default application" * report.is_default)
    say()
    rows = [
        ("code, with constants", report.code_bytes),
        ("constants", report.constant_bytes),
        ("statics, in RAM", report.static_bytes),
        ("persistent variables", report.persistent_bytes),
        ("sticky variables, in EEPROM", report.eeprom_bytes),
        ("pages taken on a card", report.stored_bytes),
    ]
    say_table(("memory", ">bytes"), rows)
    if report.arena:
        say()
        say(f"in the arena: {', '.join(report.arena)}")


def _say_functions(report: camille.Inspection) -> None:
    rows = [
        (
            name + function.signature,
            function.role + ", bytecode" * function.is_bytecode,
            function.code_bytes,
            "checked" if function.stack_bytes is None else function.stack_bytes,
            len(function.checks),
            _calls(function),
        )
        for name, function in report.functions.items()
    ]
    say()
    say_table(("function", "role", ">code bytes", ">stack bytes", ">checks", "calls"), rows)


def _say_bounds(report: camille.Inspection, texts: SourceTexts) -> None:
    from camille.timing.commands import MILLIAMPS, VOLTS, milliseconds

    bounded = [
        (
            name,
            f.worst_cycles,
            f"{milliseconds(f.worst_cycles):,.3f}",
            f"{f.worst_microjoules:,.2f}",
        )
        for name, f in report.functions.items()
        if f.worst_cycles is not None
    ]
    unbounded = [
        (name, f.obstacle.cause, str(f.obstacle.source or ""), texts.text(f.obstacle.source))
        for name, f in report.functions.items()
        if f.obstacle
    ]
    if bounded:
        say()
        energy = f">microjoules at {VOLTS:g} V, {MILLIAMPS:g} mA"
        say_table(("function", ">worst cycles", ">ms", energy), bounded)
    if unbounded:
        say()
        say_table(("function", "has no bound, because of", "line", "source"), unbounded)


def _calls(function: FunctionReport) -> str:
    return ", ".join(f"{item.callee or 'a pointer'} ({item.kind})" for item in function.bindings)


def _say_sites(report: camille.Inspection, texts: SourceTexts) -> None:
    rows = [
        (
            site.kind + "".join(f", after {guard}" for guard in site.guards),
            site.callee or "a pointer",
            name,
            str(site.source),
            texts.text(site.source),
        )
        for name, function in report.functions.items()
        for site in function.sites
    ]
    if rows:
        say()
        say_table(("binding", "callee", "function", "line", "source"), rows)


def _say_effects(report: camille.Inspection) -> None:
    rows = [(name, ", ".join(f.effects)) for name, f in report.functions.items() if f.effects]
    if rows:
        say()
        say_table(("function", "effects"), rows)


def _say_model(drawing: camille.Drawing, texts: SourceTexts) -> None:
    rows = [
        (arrow.start, arrow.event, arrow.end, str(arrow.source or ""), texts.text(arrow.source))
        for arrow in drawing.arrows
    ]
    say()
    say("a command starts in state 0, and may trap in any other")
    say_table((">from", "event", ">to", "line", "source"), rows)


def _say_checks(report: camille.Inspection, texts: SourceTexts) -> None:
    rows = [
        (", ".join(check.kinds), name, str(check.source or ""), texts.text(check.source))
        for name, function in report.functions.items()
        for check in function.checks
    ]
    say()
    if rows:
        say_table(("run-time check", "function", "line", "source"), rows)
    else:
        say("no run-time check is left")
