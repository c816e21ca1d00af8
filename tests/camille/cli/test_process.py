"""The command as a whole: its start, its usage, and its ways of ending."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import camille
from camille.cli import main
from tests.camille.commands import CAMILLE, EXAMPLES, KERNELS, card_with, cli

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.slow
def test_headline():
    def shell(*words):
        return subprocess.run([CAMILLE, *words], check=True, capture_output=True, text=True).stdout

    shell("new", "card")
    shell("load", "card", KERNELS / "crc16.c")
    expected = json.loads((KERNELS / "expected.json").read_text())["crc16"]["results"]["4660"]
    assert shell("call", "card", "crc16.bench", "4660").startswith(f"result: {expected} ")


def test_demo():
    output = cli("demo").out
    expected = json.loads((KERNELS / "expected.json").read_text())["chacha20"]["results"]["4660"]
    assert output.count(str(expected)) == 4
    assert "is stopped: out of bounds at wallet.c:15" in output
    assert "balance() = 70" in output


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["absent"],
        ["run", "f.c"],
        ["run", "f.c", "f", "--absent"],
        ["build", "f.c"],
        ["send", "card"],
        ["profile", "f.c"],
        ["profile", "f.c", "f", "--script", "script"],
        ["new", "card", "--time-limit", "soon"],
    ],
    ids=" ".join,
)
def test_wrong_usage(words):
    run = cli(*words, status=2)
    assert run.out == ""
    assert "Usage: camille" in run.err


def test_help_loads_neither_the_compiler_nor_the_emulator():
    code = "import sys, camille.cli; camille.cli.main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "profile" in words
    assert not {"matplotlib", "networkx", "pycparser", "cffi"} & set(words)


def test_every_name_of_the_api_exists():
    assert "Card" in dir(camille)
    assert all(getattr(camille, name) for name in camille.__all__)


def test_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([CAMILLE, "new", "card"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")


def test_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([CAMILLE, "--help"], stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (1, b"No space left on device\n")


def test_interrupt_ends_quietly_and_leaves_a_card_that_opens():
    card_with()
    with subprocess.Popen(
        [CAMILLE, "send", "card", *["00A4040000"] * 20_000],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors) == (130, b"")
    assert cli("list", "card", "--json").json["extensions"] == []


def test_fault_of_our_own_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(camille.Card, "new", lambda *_, **__: {}["absent"])
    assert main(["new", "card"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("a fault in Camille itself (test_process.py, line ")


def test_missing_preprocessor_is_one_line_that_names_its_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    (line,) = cli("verify", KERNELS / "crc16.c", status=1).err.splitlines()
    assert line.endswith("install the Debian package cpp")


def test_version_is_that_of_the_project():
    project = tomllib.loads((EXAMPLES.parent / "pyproject.toml").read_text())["project"]
    assert cli("--version").out == f"camille {project['version']}\n"


def test_each_command_that_help_lists_is_there():
    listed = cli("--help").out.partition("Commands:\n")[2].splitlines()
    assert len(listed) >= 26
    for name, *summary in map(str.split, listed):
        assert not summary[-1].endswith("...")
        assert cli(name, "--help").out.startswith(f"Usage: camille {name} ")
