"""Hand-written code for a module's function `f`, in a safe and an unsafe version.

`{safe|unsafe}` in the text, and `Either` in the claims, is all that the two differ in. Semicolons
part the instructions, whose operands stand in the order of `FORMS`. `@name+1` is an address, and
`lo@`, `hi@`, `-lo@` and `-hi@` are its bytes. After `interpret SIZE PAIRS` comes bytecode, with the
operands `[OFFSET:WIDTH]`, `&OFFSET`, `@name` and numbers.
"""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from avr_backend.checker import Checker
from avr_backend.checker.claims import Routine
from avr_backend.isa import counting
from avr_backend.isa.instructions import FORMS
from avr_backend.isa.relocatable import CODE, Address, Fixup, FixupForm, Relocatable, kernel_symbol
from camille import Card
from camille.linker.grants import grants_of
from firmware import encoding
from firmware.abi import bytecode
from tests.camille.card.modules import module

_BASE = """
    class Ticket 1 public counted
    ram @secret 1
    bind @guarded static guard @agrees
    private @agrees() -> u8
        return #1
    end
    public @guarded() -> u8
        return #2
    end
    public @other() -> u8
        return #3
    end
"""
_DECLARATIONS = """
    layout cell 9 {0: ref}
    ram @bytes 4
    ram @cell 9 [cell]
    constant @text 3 = "010203"
    persistent @stored 4
"""
_TAILS = {operation.name: operation.tail for operation in bytecode.OPERATIONS.values()}


class Either(NamedTuple):
    safe: object
    unsafe: object


@dataclass(frozen=True)
class Case:
    rule: str
    cause: str  # a part of it
    text: str
    signature: str = "()"
    items: str = ""  # more of the module
    # By name, what each routine has that is not the default. Places in the code are labels.
    routines: dict = field(default_factory=dict)

    def verdict(self, is_safe):
        grants, code, routines = self.submission(is_safe)
        return Checker(grants).check(code, routines)

    def submission(self, is_safe):
        links = links_for(
            f"{self.items}\nexport @f{self.signature}\n@Card fail\nL: {{}}\njump L\nend"
        )
        text = re.sub(r"{(.*?)\|(.*?)}", r"\1" if is_safe else r"\2", self.text, flags=re.S)
        grants, code = grants_of(links), _Assembler(links, f"f: {text}").run()
        routines = {}
        for name in {*grants.offered, *self.routines}:
            details = _chosen(self.routines.get(name, {}), is_safe)
            if details is not None:
                routines[name] = _routine(name, details, code, grants)
        return grants, code, routines


@functools.cache
def _card():
    card = Card.new()
    card.load(module("base", _BASE))
    return card


@functools.cache
def links_for(items):
    uses, _, rest = items.rpartition("end // of the use")
    text = (uses + "end" if uses else "", _DECLARATIONS, rest)
    return _card().bind(module("case", *text)).links


def _chosen(value, is_safe):
    match value:
        case Either():
            return value[not is_safe]
        case dict():
            return {key: _chosen(part, is_safe) for key, part in value.items()}
        case tuple():
            parts = [_chosen(part, is_safe) for part in value]
            return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    return value


def _routine(name, details, code, grants):
    details, at = dict(details), code.symbols
    contract = details.pop("contract", None) or grants.offered[name][-1]
    contract = contract._replace(**details.pop("but", {}))
    details["labels"] = {at[label]: claim for label, claim in details.get("labels", {}).items()}
    details["body"] = at.get(details.get("body"))
    return Routine(contract, range(len(code.code)), **details)


class _Assembler:
    def __init__(self, links, text):
        self._addresses, self._labels = links.storage.addresses, {}
        self._lines = [line.strip() for line in re.sub(r"(\w):\s", r"\1:;", text).split(";")]

    def run(self):
        for _ in range(2):  # the first pass finds the labels
            self._code, self._fixups, self._is_bytecode = bytearray(), [], False
            for line in filter(None, self._lines):
                self._line(line)
        symbols = {name.replace("_", " "): at for name, at in self._labels.items()}
        return Relocatable(bytes(self._code) + bytes(2), tuple(self._fixups), symbols)

    def _line(self, line):
        name, *operands = line.split()
        if line.endswith(":"):
            self._labels[line[:-1]] = len(self._code)
        elif name == "bytes":
            self._code += bytes.fromhex("".join(operands))
        elif name == "fixup":
            self._fixup(FixupForm.WORD, operands[0], 0)
        elif name == "counting":
            start = len(self._code)
            self._fixups += [replace(f, offset=start + f.offset) for f in counting.BLOCK.fixups]
            self._labels |= {name: start + at for name, at in counting.BLOCK.symbols.items()}
            self._code += counting.BLOCK.code
        elif name == "interpret":
            self._native("call", ["@kernel.interpret"])
            self._code += bytes(encoding.header(*map(int, operands)))
            self._is_bytecode = True
        elif self._is_bytecode:
            self._bytecode(name, operands)
        elif operands and f"{name} {operands[0]}" in FORMS:
            self._native(f"{name} {operands[0]}", operands[1:])
        else:
            self._native(name, operands)

    def _fixup(self, form, text, distance):
        sign, name, offset = re.fullmatch(r"(-?)\w*@(.*?)([+-]\d+)?", text).groups()
        if name.startswith("kernel."):
            address = Address(kernel_symbol(name.removeprefix("kernel.")))
        elif name.startswith("."):
            address = Address(CODE, self._labels.get(name[1:], 0) // 2)
        else:
            address = self._addresses.get(name) or Address(name.replace("_", " "))
        address += int(offset or 0)
        self._fixups.append(Fixup(len(self._code) + distance, form, -address if sign else address))

    def _native(self, name, operands):
        numbers = []
        for text in operands:
            if "@" in text:
                is_word, is_high = text.startswith("@"), "hi@" in text
                form = FixupForm.WORD if is_word else FixupForm(FixupForm.LOW_IMMEDIATE + is_high)
                self._fixup(form, text, 2 * is_word)
                numbers.append(0)
            elif re.fullmatch(r"r?-?\d+|0x.*", text):
                numbers.append(int(text.removeprefix("r"), 0))
            else:
                numbers.append((self._labels.get(text, len(self._code)) - len(self._code)) // 2 - 1)
        self._code += FORMS[name].encode(numbers)

    def _bytecode(self, name, operands):
        tail = _TAILS.get(name, "")
        targets = operands[1:] if name == "switch" else []
        fields = operands[len(operands) - len(tail) :] if tail else []
        match operands[: 1 if targets else len(operands) - len(tail)]:
            case []:
                self._code += bytes(encoding.plain(name))
            case [slot] if slot.startswith("["):
                self._code += bytes(encoding.on_slot(name, *map(int, slot[1:-1].split(":"))))
            case [address] if address.startswith("&"):
                self._code += bytes(encoding.on_frame_address(name, int(address[1:])))
            case [address] if address.startswith("@"):
                self._fixup(FixupForm.WORD, address, 1)
                self._code += bytes(encoding.on_number(name, (0, 0)))
            case [number]:
                self._code += bytes(encoding.on_number(name, [int(number)]))
        for letter, text in zip(tail, fields, strict=True):
            distance = self._labels.get(text, 0) - len(self._code) - 1
            self._code.append(distance % 256 if letter == "D" else int(text))
        start = len(self._code)
        for target in targets:
            self._code += ((self._labels.get(target, 0) - start) % 0x10000).to_bytes(2, "little")
        self._code += bytes(len(self._code) % 2 * (name == "call"))
