"""The commands that try an installation out."""

from pathlib import Path

import typer

import camille
from camille.bench.peers import gcc
from camille.cli.options import Json
from camille.cli.output import Status, say, say_json, say_table
from camille.program.quoting import SourceTexts
from camille.reports.doctor import examine

_EXAMPLE = Path(__file__).parents[1] / "bench" / "kernels" / "chacha20.c"
_FAULTY = Path(__file__).with_name("wallet.c")
_SEED = 4660


def doctor(as_json: Json = False) -> None:
    needs = examine()
    if as_json:
        say_json(needs)
    else:
        rows = [(need.name, "ok" if need.is_met else "MISSING", need.needed_by) for need in needs]
        say_table(("what", "state", "needed by"), rows)
        for need in needs:
            if not need.is_met:
                say(f"{need.name}: {need.remedy}")
    if not all(need.is_met for need in needs if need.is_required):
        raise typer.Exit(Status.REFUSED)


def demo() -> None:
    say("1. Make a card: an emulated ATmega644P at 8 MHz, with 1 KB of RAM.")
    with camille.Card.new() as card:
        say(f"   It has {card.directory().free_bytes:,} bytes free.")
        _show_speed(card)
        _show_safety(card)
    say()
    say("Next: `camille run FILE.c FUNCTION` runs your own C, and `camille bench` all ten kernels.")


def _show_speed(card: camille.Card) -> None:
    say()
    say(f"2. Compile {_EXAMPLE.name}, verify it, and load it over the serial line.")
    installed = card.load(_EXAMPLE)
    say(f"   It takes {installed.stored_bytes:,} bytes.")
    say()
    say(f"3. Call bench({_SEED}), and run avr-gcc's unchecked code on the same emulator.")
    ours = card.call(f"{installed.name}.bench", _SEED)
    rows = [("   Camille, checked", str(ours.result), ours.cycles, ours.code_bytes)]
    for peer in map(gcc, ("-Os", "-O2", "-O3")):
        run = peer.build([_EXAMPLE]).call(_SEED)
        rows.append((f"   {peer.name}", str(run.result), run.cycles, run.code_bytes))
    say_table(("", ">result", ">cycles", ">bytes"), rows)


def _show_safety(card: camille.Card) -> None:
    say()
    say(f"4. Load {_FAULTY.name}, which debits its balance and then writes past an array.")
    card.load(_FAULTY)
    for slot in (0, 4):
        outcome = card.call("wallet.pay", slot, 30)
        if outcome.trap:
            say(f"   pay({slot}, 30) is stopped: {outcome.trap}")
            say(f"       {SourceTexts([_FAULTY]).text(outcome.trap.source)}")
        else:
            say(f"   pay({slot}, 30) = {outcome.result!r}")
    say()
    say("5. The card still answers, and the debit of the stopped call is rolled back.")
    say(f"   balance() = {card.call('wallet.balance').result!r}")
