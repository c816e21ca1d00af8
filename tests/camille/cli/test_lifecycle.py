import shutil
from pathlib import Path

import pytest

from tests.camille.commands import EXAMPLES, card_with, cli, refusal, write

pytestmark = pytest.mark.usefixtures("folder")

SWAP = """
from camille.components.component import binds
from camille.components.system import SystemComponent


class Swap(SystemComponent):
    name = "bytes"
    signatures = "public @swap(x: u16) -> u16"

    @binds("swap")
    def swap(self, context):
        return context.word(1)[::-1]
"""

USER = """module "user"
use "bytes"
    public @swap(x: u16) -> u16
end
public @turn(x: u16) -> u16
    x <- @swap call x
    return x
end
"""


def test_an_upgrade_that_would_lose_data_needs_erase_data():
    shutil.copytree(EXAMPLES / "lifecycle", ".", dirs_exist_ok=True)
    card_with("v2/bell.c")
    assert cli("call", "card", "bell.ring", "--json").json["result"] == 10
    assert "stride, which is gone" in refusal("load", "card", "bell.c", "--replace")
    assert "replaced bell" in cli("load", "card", "bell.c", "--replace", "--erase-data").out
    assert cli("call", "card", "bell.ring", "--json").json["result"] == 1


def test_list_shows_links_and_identities():
    card_with(*(EXAMPLES / "lifecycle" / name for name in ("bell.c", "guest.c")))
    bell, guest = cli("list", "card", "--json").json["extensions"]
    assert (bell["public"], bell["uses"], guest["uses"]) == (["bell_listen"], [], ["bell"])
    assert (
        bell["identity"].lower() in cli("identity", EXAMPLES / "lifecycle" / "bell.c").out.lower()
    )
    assert 0 < bell["record_bytes"]["typing"] < bell["record_bytes"]["whole"]
    row = cli("list", "card").out.splitlines()[1].split()
    assert row == [
        "bell",
        bell["identity"][:8],
        f"{bell['stored_bytes']:,}",
        "1",
        "bell_listen",
        "ring",
    ]


def test_erasing_goes_with_replacing():
    card_with()
    assert "goes with --replace" in cli("load", "card", "lfsr", "--erase-data", status=2).err


@pytest.mark.parametrize("options", [(), ("--bytecode",)])
def test_a_component_comes_only_from_the_key_holder(options):
    card_with()
    user, swap = write("user.facade", USER), write("bytes.py", SWAP)
    assert "needs the extension bytes" in refusal("load", "card", user, *options)
    cli("load", "card", user, "--component", swap, *options)
    assert cli("call", "card", "user.turn", "0x1234", "--json").json["result"] == 0x3412
    assert cli("list", "card", "--json").json["extensions"][0]["uses"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "bad.py: there is no such file"),
        ("x = 1", "bad.py defines no subclass of SystemComponent"),
        ("\ndef f(:", "bad.py:2: "),
        ("\n\nimport absent", "bad.py:3: ModuleNotFoundError"),
        ("raise SystemExit(0)", "bad.py:1: SystemExit"),
        (b"\xff\xfe\0", "bad.py"),
        (SWAP.replace("-> u16", "->"), "bad.py: "),
    ],
)
def test_a_bad_component_file_is_named(text, message):
    card_with()
    path = Path("bad.py") if text is None else write("bad.py", text)
    assert refusal("load", "card", "lfsr", "--component", path).startswith(message)
