import shutil
from pathlib import Path

import pytest

import camille
from tests.camille.commands import card_with, cli, refusal

pytestmark = pytest.mark.slow

ECHO = Path(__file__).with_name("echo.c")
UP = "00A4030C"


def create(parameters):
    size = len(bytes.fromhex(parameters))
    return f"00E00000 {size + 2:02X} 62 {size:02X} {parameters}"


def run(card, *apdus):
    assert [card.transmit(apdu).sw for apdu in apdus] == [0x9000] * len(apdus)


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    cli("new", folder / "card")
    cli("load", folder / "card", "fs")
    (folder / "card.key").unlink()
    return folder / "card"


@pytest.fixture
def path(empty, folder):
    return shutil.copy(empty, "card")


def test_tree_with_every_kind_of_file(path):
    with camille.Card.open(path) as card:
        run(
            card,
            "0024011108 3132333435363738",
            "0024010104 31323334",
            create("820138 83025000 8405F001020301 8C03061100"),
            create("820101 83025001 8002012C 8C03030011"),
            create("82050621000403 83025002 8800"),
            UP,
            create("82050221000202 83020020 880110"),
            "00A4000C02 3F00",
            "00440000",
        )
        assert card.transmit("0020000104 30303030").sw == 0x63C2
    before = Path(path).read_bytes()

    assert cli("tree", path).out == (
        "file      type          bytes  records  SFI  name        access\n"
        "3F00      MF                                             "
        "create EF, create DF, delete child: PIN 1; delete: never\n"
        "  5000    DF                                 F001020301  "
        "create EF: always; create DF: PIN 1; delete child, delete: never\n"
        "    5001  transparent     300             1              "
        "read: PIN 1; update: always; delete: never\n"
        "    5002  cyclic           12  3 x 4                     open\n"
        "  0020    linear fixed      4  2 x 2      2              open\n"
        "PIN 1: 2 tries left\n"
        "PUK 1: 10 tries left\n"
        "personalisation has ended\n"
    )
    tree = cli("tree", path, "--json").json
    assert tree["files"][2] == {
        "id": "5001",
        "path": "3F00/5000/5001",
        "type": "transparent",
        "name": None,
        "size": 300,
        "record_size": None,
        "max_records": None,
        "sfi": 1,
        "access": {"read": "PIN 1", "update": "always", "delete": "never"},
    }
    assert (tree["secrets"][0], tree["is_personalised"]) == (
        {"name": "PIN 1", "tries_left": 2},
        True,
    )
    assert Path(path).read_bytes() == before


def test_more_children_than_one_answer_lists(path):
    ids = range(0x100, 0x100 + 129)
    with camille.Card.open(path) as original:
        card = original.copy()
    run(card, *(create(f"820101 8302{each:04X} 80020001 8800") for each in ids))
    assert [file.path for file in camille.file_tree(card).files[1:]] == [(0x3F00, n) for n in ids]


def test_same_id_at_each_depth(path):
    with camille.Card.open(path) as card:
        run(card, *(create(f"820138 8302500{depth % 2}") for depth in range(6)))
        tree = camille.file_tree(card)
    assert [len(file.path) for file in tree.files] == [1, 2, 3, 4, 5, 6, 7]
    assert (tree.secrets, tree.is_personalised) == ((), False)


@pytest.mark.parametrize("programs", [(), (ECHO,)], ids=["empty", "one that accepts anything"])
def test_card_with_no_file_system(folder, programs):
    card_with(*programs)
    assert refusal("tree", "card").startswith("the card has no file system")
