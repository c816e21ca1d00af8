"""The cases of iso7816.txt, whose first lines give their form."""

import re
from pathlib import Path

import pytest

from tests.firmware.services.fs.apdus import new_card


def _cases():
    sections = re.split(r"^== ", Path(__file__).with_name("iso7816.txt").read_text(), flags=re.M)
    for title, *lines in map(str.splitlines, sections[1:]):
        yield title, [line for line in lines if line and not line.startswith("#")]


CASES = dict(_cases())
FIXTURE = CASES.pop("fixture")


def play(card, lines):
    for line in lines:
        if line == "reset":
            card.reset()
            continue
        command, answer = line.replace(" ", "").split("->")
        response = card.transmit(command)
        assert re.fullmatch(answer, f"{response.data.hex().upper()}{response.sw:04X}"), line


@pytest.fixture(scope="module")
def prepared():
    card = new_card()
    play(card, FIXTURE)
    return card


@pytest.mark.parametrize("title", CASES)
def test_case(prepared, title):
    play(prepared.copy(), CASES[title])
