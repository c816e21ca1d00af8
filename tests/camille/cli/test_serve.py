"""`serve`, with the test in the place of vpcd."""

import select
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

import camille
from emulator import ChipImage
from tests.camille.commands import CAMILLE, EXAMPLES, card_with, cli, refusal, write
from tests.camille.tearing.purses import SELECT, SHOW, SPEND

pytestmark = pytest.mark.slow

ECHO = Path(__file__).with_name("echo.c")


class Reader:
    def __init__(self):
        self.listener = socket.socket()
        self.listener.bind(("127.0.0.1", 0))
        self.listener.settimeout(30)
        self.port = self.listener.getsockname()[1]

    def accept(self):
        self.listener.listen()
        self.connection, _ = self.listener.accept()
        self.connection.settimeout(30)

    def tell(self, message):
        payload = bytes.fromhex(message)
        self.connection.sendall(len(payload).to_bytes(2))
        self.connection.sendall(payload)

    def ask(self, message):
        self.tell(message)
        with self.connection.makefile("rb") as answers:
            return answers.read(int.from_bytes(answers.read(2))).hex().upper()

    def crash(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()


@pytest.fixture
def served(folder, monkeypatch):
    monkeypatch.setenv("PCSCLITE_CSOCK_NAME", "pcscd.sock")
    card_with(ECHO, EXAMPLES / "purse.c")
    shutil.copy("card", "start")
    reader = Reader()
    words = [CAMILLE, "serve", "card", "--trace", "--port", str(reader.port)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with reader.listener, subprocess.Popen(["env", "--default-signal", *words], **pipes) as server:
        try:
            assert server.stderr.readline().startswith("waiting for a reader at 127.0.0.1:")
            reader.accept()
            yield reader, server
        finally:
            server.kill()


def test_power_and_a_reader_that_comes_and_goes(served):
    """The echo's last byte counts commands since a reset."""
    reader, server = served
    assert reader.ask("04") == camille.Card.new().reset().hex().upper()
    assert reader.ask("00000000") == "019000"
    reader.ask("04")
    reader.tell("")
    assert reader.ask("00000000") == "029000"
    for controls in (["02"], ["00", "01"]):
        for control in controls:
            reader.tell(control)
        assert reader.ask("00000000") == "019000"
    assert [reader.ask(apdu) for apdu in ("77", "00A0", "00" * 5000)] == ["6700"] * 3

    reader.connection.sendall(b"\x00\x09\x00")  # half a message
    reader.crash()
    reader.accept()
    assert reader.ask("00000000") == "019000"

    server.send_signal(signal.SIGINT)
    _, messages = server.communicate(timeout=30)
    assert server.returncode == 130
    assert [line.split()[0] for line in messages.splitlines()] == ["card", "waiting", "card"]
    cli("list", "card")


def test_it_is_ready_only_once_the_reader_has_powered_the_card_and_gone_on(served):
    reader, server = served
    reader.ask("04")
    reader.tell("01")
    reader.ask("04")
    assert not select.select([server.stderr], [], [], 0)[0]
    reader.ask("04")
    assert server.stderr.readline().startswith("card is in the reader")


def test_it_stays_a_client_of_pcscd_which_would_else_exit(served):
    with socket.socket(socket.AF_UNIX) as pcscd:
        pcscd.bind("pcscd.sock")
        pcscd.listen()
        pcscd.settimeout(30)
        pcscd.accept()[0].close()  # as at a restart
        with pcscd.accept()[0] as client:
            assert served[0].ask("00000000") == "019000"
            assert not select.select([client], [], [], 0)[0]


def test_a_trace_holds_no_pin_and_is_not_replayed_without_it(served):
    reader, server = served
    for apdu in (SELECT, "00200001", "002000010431323334", "A024000106313233343536"):
        reader.ask(apdu)
    server.terminate()
    trace, _ = server.communicate(timeout=30)
    commands = [line for line in trace.splitlines()[2:] if not line.startswith("#")]
    assert commands == ["00 20 00 01", "00 20 00 01 **", "A0 24 00 01 **"]
    message = refusal("send", "start", "--script", write("trace", trace))
    assert message.startswith("trace:5: this APDU's secret is masked")


def test_write_is_in_the_file_once_it_is_answered(served):
    reader, server = served
    assert [reader.ask(SELECT), reader.ask(SPEND)] == ["9000", "9000"]
    saved = camille.Card(ChipImage.from_bytes(Path("card").read_bytes()), Path("card.key"))
    saved.transmit(SELECT)
    assert tuple(saved.transmit(SHOW).data) == (90, 0, 10)

    Path(".card.new").mkdir()  # so the next save fails
    assert reader.ask(SPEND) == ""
    assert server.wait(timeout=30) == 1
    assert "the card cannot be saved" in server.stderr.read()


def test_trace_can_be_replayed(served):
    reader, server = served
    hostile = b'reset\n00010000\r"; /* EXIT\x1b\\'
    apdus = ["00010000", f"00040000{len(hostile):02X}{hostile.hex()}", SELECT, SPEND]
    answers = [reader.ask(apdu) for apdu in apdus]
    reader.tell("02")
    answers += [reader.ask(apdu) for apdu in ("00000000", SELECT, SHOW)]
    server.terminate()
    trace, _ = server.communicate(timeout=30)

    assert "# trap: division by zero at echo.c:5\n" in trace
    assert "# debug: reset\n# debug: 00010000\n" in trace
    assert "exit" not in trace.lower()
    replay = cli("send", "start", "--script", write("trace", trace), "--json").json
    assert [exchange["data"] + exchange["sw"] for exchange in replay] == answers


def test_bad_input(folder):
    assert refusal("serve", "missing").startswith("missing: ")
    cli("serve", "card", "--port", "70000", status=2)
    cli("serve", "card", "--port", "1", "--socket", "pcscd.sock", status=2)
