"""The serial line to a card."""

from typing import Protocol

from emulator import CLOCK_HZ, Chip, ChipImage
from firmware.rom.memories import Identity


def chip_for(image: ChipImage, seed: int | None = 0) -> Chip:
    """It is held to the RAM that the card was made with."""
    identity = Identity.read(image.flash)
    return Chip(image, seed, identity.kernel_start, identity.ram_end)


class Line(Protocol):
    def reset(self) -> None:
        """Starts the card afresh."""

    def write(self, data: bytes) -> None: ...

    def read(self, count: int, seconds: float) -> bytes:
        """Up to `count` bytes: fewer if they take longer than that."""


class EmulatedLine:
    """Its seconds are the chip's, so a wait takes as long as the emulator needs to run it."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def reset(self) -> None:
        self._chip.power_on()

    def write(self, data: bytes) -> None:
        self._chip.send(data)

    def read(self, count: int, seconds: float) -> bytes:
        return self._chip.receive(count, int(seconds * CLOCK_HZ))
