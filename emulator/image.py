"""All that a chip keeps without power, and its stored form."""

import hashlib
import struct
import zlib
from dataclasses import dataclass
from typing import Self

FLASH_SIZE = 0x10000
PAGE_COUNT = 256
EEPROM_SIZE = 2048

_MAGIC = b"CAMILLE CARD\n"
_VERSION = 1
_HEADER = struct.Struct(f"<{len(_MAGIC)}sH32s")
_BODY = struct.Struct(f"<{FLASH_SIZE}s{EEPROM_SIZE}s3sB{PAGE_COUNT}I{EEPROM_SIZE}I")
MAX_FILE_SIZE = 2 * _BODY.size


class ImageError(Exception):
    """A card file cannot be used."""


@dataclass(frozen=True)
class ChipImage:
    flash: bytes
    eeprom: bytes = b"\xff" * EEPROM_SIZE
    fuses: bytes = b"\x62\x99\xff"  # low, high, extended, as the chip leaves the factory
    lock: int = 0xFF
    page_erases: tuple[int, ...] = (0,) * PAGE_COUNT
    eeprom_writes: tuple[int, ...] = (0,) * EEPROM_SIZE

    def __post_init__(self) -> None:
        if len(self.flash) != FLASH_SIZE or len(self.eeprom) != EEPROM_SIZE:
            raise ValueError(f"a chip has {FLASH_SIZE} bytes of flash and {EEPROM_SIZE} of EEPROM")

    def to_bytes(self) -> bytes:
        body = _BODY.pack(
            self.flash, self.eeprom, self.fuses, self.lock, *self.page_erases, *self.eeprom_writes
        )
        packed = zlib.compress(body, 1)
        return _HEADER.pack(_MAGIC, _VERSION, hashlib.sha256(packed).digest()) + packed

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        if not stored.startswith(_MAGIC):
            raise ImageError("not a card file")
        if len(stored) < _HEADER.size:
            raise ImageError("the card file is damaged: it is cut short")
        _, version, digest = _HEADER.unpack_from(stored)
        if version != _VERSION:
            raise ImageError(f"the card file has format {version}; this release reads {_VERSION}")
        packed = stored[_HEADER.size :]
        if hashlib.sha256(packed).digest() != digest:
            raise ImageError("the card file is damaged: its checksum is wrong")
        try:
            body = zlib.decompressobj().decompress(packed, _BODY.size + 1)
            flash, eeprom, fuses, lock, *wear = _BODY.unpack(body)
        except (zlib.error, struct.error) as error:
            raise ImageError("the card file is damaged: it holds no chip") from error
        return cls(flash, eeprom, fuses, lock, tuple(wear[:PAGE_COUNT]), tuple(wear[PAGE_COUNT:]))
