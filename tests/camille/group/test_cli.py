import shlex

import pytest

from camille.group.scenario import command_for
from camille.group.trials import random_scenario
from tests.camille.commands import cli

EQUIVOCATION = "group --members 4 --messages 3 --loss 0.1 --seed 1 --fault 2:equivocate"


def test_json_has_what_each_card_delivered_and_installed():
    members = cli(*EQUIVOCATION.split(), "--json").json["members"]
    assert [member["id"] for member in members] == [0, 1, 2, 3]
    first, *others = (members[seat] for seat in (0, 1, 3))
    assert all(other["delivered"] == first["delivered"] for other in others)
    assert all(other["views"] == first["views"] for other in others)
    assert first["views"][0] == [0, 1, 2, 3]
    for seat in (0, 1, 3):
        assert len({text for sender, text in first["delivered"] if sender == seat}) == 3


def test_it_tells_what_happened_and_draws_it_and_a_seed_repeats(folder):
    words = shlex.split(command_for(random_scenario(1)))[1:]
    out = cli(*words, "--timeline", "run.svg").out
    assert "delivers " in out
    assert out.endswith("all checks hold\n")
    assert "card 0, equivocate" in (folder / "run.svg").read_text()
    assert cli(*words).out == out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--members 3", "4 to 7 members"),
        ("--members 8", "4 to 7 members"),
        ("--messages -1", "0 to 200 messages"),
        ("--loss 1", "from 0 to below 1"),
        ("--loss nan", "from 0 to below 1"),
        ("--fault 2:lie", "KIND is one of crash"),
        ("--fault 4:crash", "no seat 4"),
        ("--fault 1:crash --fault 2:stall", "faults in 1 of its seats"),
        ("--partition 0,1", "SEATS@FROM-TO"),
        ("--cut 1@9-3", "do not end after they start"),
        ("--storm 0-99999", "the last tick"),
        ("--newcomer 1", "has the fault crash"),
        ("--timeline run.txt", "ends in one of"),
        ("--timeline nowhere/run.png", "no folder"),
    ],
)
def test_a_bad_option_is_refused_at_once(folder, words, cause):
    assert cause in cli("group", *words.split(), status=2).err
