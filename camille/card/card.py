"""An emulated card, in a file or in memory alone."""

import secrets
import struct
from pathlib import Path
from types import TracebackType
from typing import Self

from camille.binding.extension import Extension, bind_module
from camille.binding.record import Export
from camille.card import keys, loader
from camille.card.calls import Argument, Call, find_export
from camille.card.channel import CallTrappedError, Channel
from camille.card.directory import Directory, Installed
from camille.card.line import EmulatedLine, Line
from camille.card.results import CallResult, Response, TrapReport
from camille.card.t1 import T1
from camille.program import Program, as_module
from emulator import Chip, ChipImage, ImageFile
from facade.errors import require
from facade.types import Trap
from firmware import abi, rom

DEFAULT_TIME_LIMIT = 5.0
MAX_TIME_LIMIT = 30.0
MAX_APDU = 4096  # more than a short APDU, so that the card's own refusal can be seen


class Card:
    """Everything goes over the serial line. `chip` is there to measure, and to inject faults."""

    def __init__(self, image: ChipImage, key: bytes | Path, file: ImageFile | None = None) -> None:
        self.chip = Chip(image)
        self.line: Line = EmulatedLine(self.chip)
        self._key = key
        self._file = file
        self._saved_writes = 0
        self._debug = bytearray()
        self._t1: T1 | None = None
        self._channel: Channel | None = None
        self._directory: Directory | None = None

    @classmethod
    def new(cls, path: str | Path | None = None, time_limit: float = DEFAULT_TIME_LIMIT) -> Self:
        """An empty card with a key of its own. With a path, it is kept there and beside it."""
        ticks = round(time_limit * abi.TICKS_PER_SECOND) if 0 < time_limit <= MAX_TIME_LIMIT else 0
        require(ticks > 0, None, f"a time limit is from 0.125 to {MAX_TIME_LIMIT:g} seconds")
        key = secrets.token_bytes(keys.KEY_SIZE)
        image = ChipImage(*rom.manufacture(key, ticks), rom.FUSES, rom.LOCK)
        if path is None:
            return cls(image, key)
        path = Path(path)
        require(path.name and not path.exists(), None, f"{path} exists already")
        key_file = keys.key_path(path)
        require(not key_file.exists(), None, f"{key_file} exists already")
        keys.write_key(key_file, key)
        try:
            ImageFile.create(path, image)
        except OSError:
            key_file.unlink()
            raise
        return cls.open(path)

    @classmethod
    def open(cls, path: str | Path, key: str | Path | None = None) -> Self:
        """Locks the file until `close`. The key's file is read when it is first needed."""
        file = ImageFile(Path(path))
        try:
            return cls(file.read(), Path(key) if key else keys.key_path(Path(path)), file)
        except BaseException:
            file.close()
            raise

    def copy(self) -> Self:
        """A card in memory that holds what this one does, and has its key."""
        return type(self)(self.chip.image(), self._key)

    def close(self) -> None:
        self.chip.power_off()
        self._save()
        if self._file:
            self._file.close()
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    @property
    def has_key(self) -> bool:
        return isinstance(self._key, bytes) or self._key.exists()

    def reset(self) -> bytes:
        """Cuts the power and restores it. Gives the answer to reset."""
        self._t1 = self._channel = self._directory = None
        t1 = T1(self.line, self._debug.extend)
        atr = t1.reset()
        self._t1 = t1
        return atr

    def transmit(self, apdu: bytes | str) -> Response:
        """Sends an APDU exactly as given, in bytes or in hex."""
        command = bytes.fromhex(apdu) if isinstance(apdu, str) else bytes(apdu)
        require(len(command) <= MAX_APDU, None, f"an APDU has at most {MAX_APDU} bytes")
        if command[:2] == bytes([abi.MANAGE_CLA, abi.MANAGE_INS]):
            self._channel = self._directory = None
        before = self.chip.stopwatch
        answer = self._exchange(command)
        status = int.from_bytes(answer[-2:])
        return Response(answer[:-2], status, self.chip.stopwatch - before, self._take_debug())

    def select(self, aid: bytes | str) -> Response:
        name = bytes.fromhex(aid) if isinstance(aid, str) else aid
        return self.transmit(bytes([0x00, 0xA4, 0x04, 0x00, len(name)]) + name + b"\0")

    def directory(self) -> Directory:
        channel = self._session()
        self._directory = self._directory or Directory.read(channel)
        return self._directory

    def load(self, program: Program | Extension) -> Installed:
        """Compiles if need be, verifies, binds, and has the card store the result."""
        extension = program if isinstance(program, Extension) else bind_module(as_module(program))
        self._directory = loader.load(self._session(), self.directory(), extension)
        return self._directory.extensions[-1]

    def delete(self, name: str) -> None:
        directory = self.directory()
        self._directory = loader.delete(self._session(), directory, directory.find(name))

    def call(self, function: str, *arguments: Argument) -> CallResult:
        """Calls `NAME.FUNCTION`. A trap is a result, not an exception."""
        installed, export = self.export(function)
        call, size = (
            Call(self.directory(), installed, export, arguments),
            installed.record.code_bytes,
        )
        before = self.chip.stopwatch
        try:
            result, arrays = call.run(self._session())
        except CallTrappedError:
            cycles = self.chip.stopwatch - before
            return CallResult(None, cycles, size, self.last_trap(), debug=self._take_debug())
        return CallResult(
            result, self.chip.stopwatch - before, size, None, arrays, self._take_debug()
        )

    def export(self, function: str) -> tuple[Installed, Export]:
        name, dot, member = function.rpartition(".")
        require(dot, None, f"{function!r} is not of the form NAME.FUNCTION")
        installed = self.directory().find(name)
        return installed, find_export(installed, member)

    def last_trap(self) -> TrapReport | None:
        """The latest since the card was reset. It needs the key."""
        kind, *places = struct.unpack("<B3H", self._session().request(abi.Request.LAST_TRAP))
        if kind == 0:
            return None
        trap = Trap[abi.Trap(kind).name]
        # A return address follows its call, and an interrupt's is the instruction that was next.
        addresses = [2 * place - 2 for place in places]
        addresses[0] += 2 * (trap is Trap.TIME)
        sources = (
            installed.record.line_table.source_at(address - installed.addresses.start)
            for address in addresses
            for installed in self.directory().extensions
            if address in installed.addresses
        )
        return TrapReport(trap, next(filter(None, sources), None))

    def _session(self) -> Channel:
        if self._t1 is None:
            self.reset()
        if self._channel is None or self._channel.is_spent:
            key = self._key if isinstance(self._key, bytes) else keys.read_key(self._key)
            self._channel = Channel(self._exchange, key)
        return self._channel

    def _exchange(self, command: bytes) -> bytes:
        """What the card has written is in the file before anyone sees the answer."""
        if self._t1 is None:
            self.reset()
        t1, self._t1 = self._t1, None  # a card that fails is reset before its next command
        assert t1 is not None
        answer = t1.transmit(command)
        self._t1 = t1
        self._save()
        return answer

    def _save(self) -> None:
        if self._file and self.chip.writes != self._saved_writes:
            self._file.write(self.chip.image())
            self._saved_writes = self.chip.writes

    def _take_debug(self) -> bytes:
        output = bytes(self._debug)
        self._debug.clear()
        return output
