"""The line to a real card: a serial port, of which three wires are used."""

import contextlib
import errno
import os
import signal
import subprocess
import sys
import termios
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

import serial

from camille.loader.errors import CardSilentError
from facade.core.errors import RefusedError
from firmware import abi

# The first signal is long enough to tune a clock that is 10% off. The others also outlast two
# ticks of a card that is running a command, and all of them a recovery from a power cut.
_SIGNAL_SIZES = (2048, *[10_000] * 4)
_ATR_WAIT = 0.3
_BYTE_TIME = 10 / abi.BAUD
_LATENCY = 0.1  # what USB and the operating system may add to any wait
_POLL_TIME = 0.01
_WRITE_WAIT = 2.0
_GUARD_WAIT = 3
_GUARD = Path(__file__).with_name("port_guard.py")
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class SerialLine:
    """No other Camille can open the port until `close`.

    A real card keeps its power, and with it a verified PIN. So it is reset when its user goes,
    however that happens.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting = b""
        self._is_used = False  # since its last reset
        self._port = _open(path)
        self._guard = _start_guard(self._port)
        self._release = weakref.finalize(self, _release, self._guard, self._port)

    def reset(self) -> None:
        """Sends the reset signal until the answer to reset is the next thing to be read."""
        for size in _SIGNAL_SIZES:
            self._send(bytes(size))
            deadline = time.monotonic() + size * _BYTE_TIME + _ATR_WAIT
            while abi.ATR not in self._waiting and time.monotonic() < deadline:
                self._listen()
            if abi.ATR in self._waiting:
                self._waiting, self._is_used = abi.ATR, False
                return
        cause = "no card answers; check its power, and that RXD and TXD are crossed"
        raise CardSilentError(f"{self._path}: {cause}")

    def write(self, data: bytes) -> None:
        with self._unplugged_is_silent():
            self._waiting += self._port.read(self._port.in_waiting)
        if self._waiting.endswith(abi.ATR):
            raise CardSilentError("the card has lost power, and started afresh")
        self._is_used = True
        self._send(data)

    def read(self, count: int, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds + _LATENCY
        while len(self._waiting) < count and time.monotonic() < deadline:
            self._listen()
        data, self._waiting = self._waiting[:count], self._waiting[count:]
        return data

    def close(self) -> None:
        if not self._is_used:
            self._guard.kill()
        self._release()

    def _send(self, data: bytes) -> None:
        """What has come so far is dropped, or it would pass for the answer."""
        with self._unplugged_is_silent():
            self._waiting = b""
            self._port.reset_input_buffer()
            self._port.write(data)

    def _listen(self) -> None:
        with self._unplugged_is_silent():
            self._waiting += self._port.read(self._port.in_waiting or 1)

    @contextlib.contextmanager
    def _unplugged_is_silent(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            cause = "the port has gone, or takes no more; was its cable pulled?"
            raise CardSilentError(f"{self._path}: {cause}") from error


def _open(path: Path) -> serial.Serial:
    """Waits for as long as the guard of an earlier user may hold the port."""
    deadline = time.monotonic() + _GUARD_WAIT
    while True:
        try:
            # Its time-out stays as it is, since changing one has pyserial set the rate again.
            return serial.Serial(
                str(path), abi.BAUD, timeout=_POLL_TIME, write_timeout=_WRITE_WAIT, exclusive=True
            )
        except (serial.SerialException, ValueError) as error:
            if getattr(error, "errno", None) != errno.EWOULDBLOCK or time.monotonic() > deadline:
                raise RefusedError(f"{path}: {_why_not_open(error)}") from error
        time.sleep(_POLL_TIME)


def _start_guard(port: serial.Serial) -> subprocess.Popen[bytes]:
    """It has a session of its own, and inherits a mask of the signals that end its user."""
    command = [sys.executable, "-I", "-S", str(_GUARD)]
    command += [str(max(_SIGNAL_SIZES)), abi.ATR.hex(), str(_GUARD_WAIT)]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=port.fileno(),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _release(guard: subprocess.Popen[bytes], port: serial.Serial) -> None:
    """The guard is woken by a byte, since a forked child may be keeping its pipe open."""
    with port:
        guard.communicate(b"\0")


def _why_not_open(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.EWOULDBLOCK | errno.EBUSY:
            return "the port is in use by another program"
        case errno.EACCES:
            return "permission denied; on Debian, a serial port is for the group dialout"
        case int(number):
            return os.strerror(number)
        case _:
            return f"not a card file, nor a serial port that runs at {abi.BAUD:,} baud"
