"""No command overwrites what cannot be made again, or is blocked by an interrupted run."""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import camille
from camille import saving
from camille.card import keys
from tests.camille.commands import cli, refusal, write

pytestmark = pytest.mark.usefixtures("folder")

ONE = "int one(void) { return 1; }"


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("kept", ["card", "card.key", "author", "certificate", "from Notepad"])
def test_no_output_replaces_a_card_or_a_key(kept):
    cli("new", "card")
    identity = cli("keygen", "author").out.strip()
    cli("grant", "right", identity, "--key", "author", "-o", "certificate")
    write("from Notepad", Path("card.key").read_text().encode("utf-16"))
    write("one.c", ONE)
    for name, *command in [
        ("out.fac", "build", "one.c", "-o", "out.fac"),
        ("out.facade", "build", "one.c", "-o", "out.facade"),
        ("out.eep", "export", "card", "-o", "out.hex"),
        ("out.png", "group", "--timeline", "out.png"),
        ("out.svg", "bench", "--chart", "out.svg"),
    ]:
        shutil.copy(kept, name)
        before = files()
        assert refusal(*command).startswith(f"{name} is a")
        assert files() == before


def test_build_replaces_its_own_text_but_no_source():
    cli("build", write("one.c", ONE), "-o", "one.facade")
    cli("build", write("one.c", ONE.replace("1", "77")), "-o", "one.facade")
    built = Path("one.facade").read_text()
    assert "77" in built
    for source in (f"// by hand\n{built}", "half written"):
        write("one.facade", source)
        assert "may be a source, and is kept" in refusal("build", "one.c", "-o", "one.facade")
        assert Path("one.facade").read_text() == source


def interruptions(action, number):
    """Runs it in a new folder each time, with that signal before one more call into the system."""
    home = Path.cwd()
    for count in itertools.count():
        (home / str(count)).mkdir()
        os.chdir(home / str(count))
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.setprofile(_interrupter(count, number))
            try:
                action()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            assert count > 2
            return
        yield


def _interrupter(count, number):
    calls, changes = itertools.count(), (os.link, os.rename, os.replace, os.unlink, os.fsync)

    def profile(frame, event, function):
        if event == "c_call" and function in changes and next(calls) == count:
            signal.raise_signal(number)

    return profile


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_new_leaves_a_whole_card_or_room_for_one(card, number):
    image, key = card.chip.image(), card._key
    for _ in interruptions(lambda: keys.create_card_file(Path("card"), image, key), number):
        if not Path("card").exists():
            assert number == signal.SIGKILL or not files()
            cli("new", "card")
        assert sorted(files()) == ["card", "card.key"]
        cli("list", "card")


def test_new_keeps_the_key_of_a_card_that_is_elsewhere():
    cli("new", "card")
    cli("new", "other")
    Path("card").rename("moved")
    Path("other").rename(".card.unfinished")
    assert refusal("new", "card") == "card.key exists already\n"
    cli("list", "moved", "--key", "card.key")


def test_a_killed_keygen_leaves_a_whole_key_or_nothing():
    for _ in interruptions(lambda: camille.Author.new("author"), signal.SIGKILL):
        cli("identity" if Path("author").exists() else "keygen", "author")
        assert list(files()) == ["author"]


def test_a_killed_export_leaves_no_draft_and_no_image_without_its_key(card):
    wholes = [["a.chip1.key", "a.eep", "a.hex"][:count] for count in range(4)]
    for _ in interruptions(lambda: camille.export(card, "a.hex"), signal.SIGKILL):
        assert sorted(files()) in wholes
        assert all(files()[name].endswith(b":00000001FF\n") for name in sorted(files())[1:])


def test_a_killed_replacement_leaves_the_old_file_or_the_new():
    def replace():
        write("file", "old")
        saving.replace(Path("file"), b"new", saving.PLAIN)

    for _ in interruptions(replace, signal.SIGKILL):
        assert files()["file"] in (b"old", b"new")
        replace()
        assert files() == {"file": b"new"}


def test_a_file_system_without_nameless_files(monkeypatch):
    def as_on_nfs(path, flags, *rest, real=os.open, **options):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")
        return real(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", as_on_nfs)
    cli("new", "card")
    cli("list", "card")
    assert Path("card.key").stat().st_mode & 0o777 == 0o600
    assert "File exists" in refusal("keygen", "card.key")
