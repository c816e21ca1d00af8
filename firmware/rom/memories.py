"""The flash and the EEPROM as a card's maker writes them."""

import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Self

from firmware import abi, rom
from firmware.abi import cells, rom4

KEY_SIZE = 16
POWER_UPS_WIDTH = 4  # of the random generator's sticky counter

_CRC_SIZE = 4


@dataclass(frozen=True)
class Identity:
    """The part of the ROM that is written when a card is made, and its kernel's version."""

    version: int
    key: bytes = field(repr=False)
    seed: bytes = field(repr=False)  # of its random generator
    mark: bytes = field(repr=False)  # of its roots
    kernel_start: int
    time_limit: int  # in ticks
    policy_size: int
    ram_end: int = abi.SMALL_RAM.end

    @classmethod
    def new(
        cls,
        key: bytes,
        time_limit: int,
        policy_size: int,
        seed: int | None = None,
        ram_end: int = abi.SMALL_RAM.end,
    ) -> Self:
        """For this release's kernel. With a `seed`, only the key is a secret."""
        draw = secrets.token_bytes if seed is None else Random(seed).randbytes
        own = (key, draw(KEY_SIZE), draw(abi.MARK_SIZE))
        return cls(abi.VERSION, *own, rom.kernel_start(), time_limit, policy_size, ram_end)

    @classmethod
    def read(cls, flash: bytes) -> Self:
        version = int.from_bytes(flash[abi.ENTRY_TABLE - 2 : abi.ENTRY_TABLE], "little")
        if version != rom4.VERSION:
            return cls(version, *abi.IDENTITY.unpack_from(flash, abi.IDENTITY_ADDRESS))
        key, seed, mark, ticks, size = rom4.IDENTITY.unpack_from(flash, abi.IDENTITY_ADDRESS)
        return cls(version, key, seed, mark, rom4.KERNEL_START, ticks, size)

    def write(self, flash: bytearray) -> None:
        own, limits = (self.key, self.seed, self.mark), (self.time_limit, self.policy_size)
        if self.version == rom4.VERSION:
            rom4.IDENTITY.pack_into(flash, abi.IDENTITY_ADDRESS, *own, *limits)
        else:
            fields = (*own, self.kernel_start, *limits, self.ram_end)
            abi.IDENTITY.pack_into(flash, abi.IDENTITY_ADDRESS, *fields)

    def with_fresh_secrets(self) -> Self:
        key, seed, mark = (secrets.token_bytes(len(s)) for s in (self.key, self.seed, self.mark))
        return replace(self, key=key, seed=seed, mark=mark)

    @property
    def policy(self) -> slice:
        return slice(self.kernel_start - self.policy_size, self.kernel_start)


def checksum(pages: Iterable[bytes]) -> int:
    """Of an extension's code and data, as kernel/flash.c and kernel/root.c make it."""
    total = 0
    for page in pages:
        own = 0
        for byte in page:
            own = (own + byte) * 257 % 2**16
        total += own
    return total % 2**16


def root_page(layout: bytes, sequence: int, mark: bytes, checksums: Sequence[int]) -> bytes:
    return _with_crc(
        abi.ROOT.pack(layout, sequence.to_bytes(3, "little"), 0, mark, b"", *checksums)
    )


def root_for_another_chip(root: bytes, old: Identity, new: Identity) -> bytes:
    """With that chip's mark, and with no page retired."""
    if old.version == rom4.VERSION:
        return _with_crc(root[:-_CRC_SIZE].replace(old.mark, new.mark))
    layout, sequence, _, _, _, *checksums = abi.ROOT.unpack_from(root)
    return root_page(layout, int.from_bytes(sequence, "little"), new.mark, checksums)


def _with_crc(root: bytes) -> bytes:
    return root + zlib.crc32(root).to_bytes(_CRC_SIZE, "little")


def manufacture(identity: Identity, policy: bytes = b"") -> tuple[bytes, bytes]:
    """The flash and the EEPROM of an empty card."""
    flash = bytearray(rom.kernel().flash)
    identity.write(flash)
    flash[identity.policy] = policy
    empty = abi.LAYOUT.pack(bytes([abi.NO_PAGE]) * abi.PAGE_COUNT, b"", abi.NO_PAGE)
    flash[: abi.PAGE_SIZE] = root_page(empty, 0, identity.mark, [0] * abi.MAX_EXTENSIONS)
    return bytes(flash), cells.new_cell(bytes(POWER_UPS_WIDTH)).ljust(abi.EEPROM_SIZE, b"\xff")
