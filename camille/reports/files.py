"""What the `fs` service holds, found by the APDUs that any reader may send."""

import struct
from dataclasses import dataclass

from camille.card.card import Card
from camille.card.status_words import DONE, explain
from facade.core.errors import RefusedError, require

FS_AID = b"\xf0FILES"

_MF = 0x3F00
_BLOCKED, _TRIES_LEFT = 0x6983, 0x63C0
_IDS_PER_ANSWER = 128
_MOST_FILES = 16_384  # more than a card's flash has room for
_PIN_NUMBERS = range(1, 8)

# The tags of a file's control parameters.
_FCP, _SIZE, _DESCRIPTOR, _NAME, _SFI, _LIFE_CYCLE, _RULES = b"\x62\x80\x82\x84\x88\x8a\x8c"
_PERSONALISING = b"\x03"
_SHAREABLE, _DF, _STRUCTURE = 0x40, 0x38, 0x06
_STRUCTURES = {0: "transparent", 2: "linear fixed", 4: "linear variable", 6: "cyclic"}
_EF_MODES = {0x01: "read", 0x02: "update", 0x04: "append", 0x40: "delete"}
_DF_MODES = {0x02: "create EF", 0x04: "create DF", 0x01: "delete child", 0x40: "delete"}


@dataclass(frozen=True)
class File:
    path: tuple[int, ...]  # of ids, from the MF's to its own
    type: str  # MF, DF, or the structure of an EF
    name: bytes | None
    size: int | None
    record_size: int | None
    max_records: int | None
    sfi: int | None
    access: dict[str, str]  # for each mode "always", "never" or "PIN n"


@dataclass(frozen=True)
class Secret:
    name: str  # as "PIN 1" or "PUK 1"
    tries_left: int


@dataclass(frozen=True)
class FileTree:
    files: tuple[File, ...]  # each DF before what it holds
    secrets: tuple[Secret, ...]  # those that are set
    is_personalised: bool


def file_tree(card: Card) -> FileTree:
    """It resets the card first, and writes nothing."""
    card.reset()
    is_there = card.select(FS_AID).sw == DONE
    require(is_there, None, "the card has no file system: load the service fs")
    master = _parameters(_ask(card, f"00 A4 00 04 02 {_MF:04X} 00"))
    is_personalised = master.get(_LIFE_CYCLE) != _PERSONALISING
    access = dict.fromkeys(_DF_MODES.values(), "PIN 1" if is_personalised else "always")
    files = [File((_MF,), "MF", None, None, None, None, None, access | {"delete": "never"})]
    open_dfs = [(files[0], _children(card))]
    while open_dfs:
        parent, waiting = open_dfs[-1]
        if waiting:
            child = waiting.pop(0)
            parameters = _parameters(_ask(card, f"00 A4 09 04 02 {child:04X} 00"))
            files.append(_file((*parent.path, child), parameters))
            require(len(files) <= _MOST_FILES, None, "the card lists files without end")
            if files[-1].type == "DF":
                open_dfs.append((files[-1], _children(card)))
        else:
            open_dfs.pop()
            if open_dfs:
                _ask(card, "00 A4 03 0C")
    return FileTree(tuple(files), _secrets(card), is_personalised)


def _ask(card: Card, apdu: str) -> bytes:
    response = card.transmit(apdu)
    cause = f"the file system answers {apdu} with {response.sw:04X}: {explain(response.sw)}"
    require(response.sw == DONE, None, cause)
    return response.data


def _children(card: Card) -> list[int]:
    """Of the current DF."""
    ids: list[int] = []
    while len(ids) <= _MOST_FILES:
        listed = _ask(card, f"80 34 {len(ids):04X} 00")
        ids += struct.unpack_from(f">{len(listed) // 2}H", listed)
        if len(listed) < 2 * _IDS_PER_ANSWER:
            break
    return ids


def _parameters(fcp: bytes) -> dict[int, bytes]:
    """The service uses only tags and lengths of one byte."""
    values, rest = {}, fcp[2:]
    while len(rest) >= 2 and rest[1] <= len(rest) - 2:
        values[rest[0]], rest = rest[2 : 2 + rest[1]], rest[2 + rest[1] :]
    if rest or not values.get(_DESCRIPTOR) or fcp[0] != _FCP:
        raise RefusedError("the card has no file system: its answer to SELECT describes no file")
    return values


def _file(path: tuple[int, ...], parameters: dict[int, bytes]) -> File:
    descriptor, rules = parameters[_DESCRIPTOR], parameters.get(_RULES)
    if descriptor[0] & ~_SHAREABLE == _DF:
        name = parameters.get(_NAME)
        return File(path, "DF", name, None, None, None, None, _access(rules, _DF_MODES))
    structure = _STRUCTURES[descriptor[0] & _STRUCTURE]
    access = _access(rules, _EF_MODES)
    if structure == "transparent":
        del access["append"]
    size = int.from_bytes(parameters.get(_SIZE, b""))
    record_size, max_records = int.from_bytes(descriptor[2:4]), int.from_bytes(descriptor[4:])
    sfi = int.from_bytes(parameters[_SFI]) >> 3 if _SFI in parameters else path[-1] % 32
    usable_sfi = sfi if 1 <= sfi <= 30 else None
    return File(
        path, structure, None, size, record_size or None, max_records or None, usable_sfi, access
    )


def _access(rules: bytes | None, modes: dict[int, str]) -> dict[str, str]:
    """Compact rules: a byte of modes, and a condition for each of its bits from the highest."""
    if not rules:
        return dict.fromkeys(modes.values(), "always")
    listed = (1 << bit for bit in reversed(range(8)) if rules[0] >> bit & 1)
    conditions = dict(zip(listed, rules[1:], strict=False))
    return {name: _condition(conditions.get(mode, 0xFF)) for mode, name in modes.items()}


def _condition(byte: int) -> str:
    return {0x00: "always", 0xFF: "never"}.get(byte, f"PIN {byte % 16}")


def _secrets(card: Card) -> tuple[Secret, ...]:
    """A VERIFY with no data spends no try."""
    found = []
    for number in _PIN_NUMBERS:
        for kind, reference in (("PIN", number), ("PUK", 0x10 + number)):
            sw = card.transmit(f"00 20 00 {reference:02X}").sw
            if sw == _BLOCKED or sw & 0xFFF0 == _TRIES_LEFT:
                found.append(Secret(f"{kind} {number}", 0 if sw == _BLOCKED else sw % 16))
    return tuple(found)
