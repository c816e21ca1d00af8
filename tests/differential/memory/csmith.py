"""Csmith's programs, on a card with 4 KB of RAM and against avr-gcc.

It needs Debian's csmith and libcsmith-dev. A program that avr-gcc cannot run in 1 KB and 0.1 s,
or that does not fit the card, is passed over.
"""

import functools
import subprocess
import tempfile
from pathlib import Path

import camille
from camille.bench import peers
from emulator import CLOCK_HZ
from firmware.rom.toolchain import ToolchainError
from tests.differential.compare import (
    AGREED,
    PEER_ALONE,
    TOO_LARGE,
    Disagreement,
    PassedOver,
    Verdict,
    is_shortage,
    stage,
)
from tests.differential.shrink import shrink

_OPTIONS = ("--no-argc", "--concise", "--max-funcs", "4", "--max-array-len-per-dim", "4")
_TARGET = "integer size = 2\npointer size = 2\n"
# In place of csmith.h, whose checksum takes 1 KB of RAM and prints.
_RUNTIME = """\
#include <limits.h>
#include <stdint.h>
#define STATIC static
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define UNSAFE_FLOAT
#define FUNC_NAME(name) (safe_##name)
#include "/usr/include/csmith/safe_math.h"
static uint32_t crc32_context;
static void mix(uint64_t value)
{
    crc32_context = (crc32_context << 1 | crc32_context >> 31) + value + 3 * (value >> 32);
}
#define transparent_crc(value, name, flag) mix(value)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(checksum, flag) return checksum
#define printf(...)
"""


def generate(seed):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "platform.info").write_text(_TARGET)
        command = ["csmith", "--seed", str(seed), *_OPTIONS]
        text = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
    text = text.replace('#include "csmith.h"', _RUNTIME)
    return text.replace("int main (void)", "uint32_t bench(uint16_t unused)")


def try_seed(seed):
    return compare(generate(seed))


def shrink_seed(seed, verdict):
    return shrink(generate(seed), lambda source: compare(source) == verdict)


def compare(source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.c")
        path.write_text(source)
        expected = _peer_result(path, "-O1")
        if expected is None:
            return PassedOver("passed over: avr-gcc does not run it")
        try:
            with stage("ours"):
                outcome = _run(path)
        except Disagreement as error:
            return Verdict(*error.args)
        if outcome is None:
            return TOO_LARGE
        if outcome.trap:
            return Verdict(f"traps: {outcome.trap.kind.value}", str(outcome.trap))
        if outcome.result == expected:
            return Verdict(AGREED)
        detail = f"avr-gcc gives {expected}, not {outcome.result}"
        is_alone = outcome.result in (_peer_result(path, level) for level in ("-O0", "-O2"))
        return Verdict(PEER_ALONE if is_alone else "avr-gcc disagrees", detail)


def _peer_result(path, level):
    try:
        return peers.gcc(level).build([path]).call(0, most_cycles=CLOCK_HZ // 10).result
    except (peers.PeerError, ToolchainError):
        return None


@functools.cache
def _empty_card():
    return camille.Card.new(ram=4096, time_limit=30)


def _run(path):
    card = _empty_card().copy()
    try:
        card.load(camille.build(path, export=["bench"]))
    except camille.RefusedError as error:
        if is_shortage(error.cause):
            return None
        raise
    return card.call("program.bench", 0)
