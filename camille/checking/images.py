"""The gate between the linker and a card: no image is given out unless it passes."""

import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from avr_backend.annotate import annotate
from avr_backend.check.checker import Verdict, check
from avr_backend.check.faults import Fault
from avr_backend.check.program import Program
from avr_backend.check.terms import Grants, Need, Outline, Patching
from avr_backend.isa.counting import BLOCK, HOLD, ROUTINES
from camille.binding.proofs import Proofs
from camille.checking.grants import Surroundings, grants_of
from camille.checking.outlines import outlines_of, patching_of
from camille.checking.rights import Policies
from camille.generator.extension import Extension, calls_are_bounded, collector_paused
from camille.linker.storage import CONSTANTS, PERSISTENT, STATICS
from camille.linker.symbols import KERNEL_ENTRIES
from facade.core.errors import RefusedError
from facade.core.model import Role
from firmware import abi

if TYPE_CHECKING:
    from camille.linker.linker import Image


@dataclass(frozen=True)
class Submission:
    """All that the checker is given."""

    code: bytes
    origin: int
    outlines: list[Outline]
    patching: Patching
    grants: Grants

    @classmethod
    def of(cls, extension: Extension, image: "Image") -> Self:
        links, symbols = extension.links, image.symbols
        policies = Policies(
            links.own, links.peers, Proofs.of(links).body, links.shared_types.__contains__
        )
        grants = grants_of(policies, links.interface, _surroundings(extension, image, symbols))
        outlines = outlines_of(extension, extension.lines(image))
        patching = patching_of(extension, image.record.linkage, symbols)
        return cls(image.code, symbols[CONSTANTS], outlines, patching, grants)

    def program(self) -> Program:
        return Program(self.code, self.origin, self.outlines, self.patching, self.grants)

    def verdict(self) -> Verdict:
        program = self.program()
        verdict, trusted = check(program, annotate(program)), self._counting_block(program)
        return Verdict([f for f in verdict.faults if f.address not in trusted], verdict.depths)

    def _counting_block(self, program: Program) -> range:
        """It is trusted, if it has exactly its bytes and each routine is said to be where it is."""
        starts = {item.name: item.start for item in self.outlines}
        start = starts.get(HOLD, 0)
        span = range(start, start + len(BLOCK.code))
        is_placed = all(starts.get(name) == start + at for name, at in ROUTINES.items())
        is_exact = program.bytes_at(span) == BLOCK.link(start, KERNEL_ENTRIES)
        return span if is_placed and is_exact else range(0)


def check_image(extension: Extension, image: "Image") -> None:
    with collector_paused():
        submission = Submission.of(extension, image)
        faults = submission.verdict().faults
    if faults:
        raise _refusal(faults[0], submission.outlines, extension, image)


def _surroundings(extension: Extension, image: "Image", symbols: Mapping[str, int]) -> Surroundings:
    header, origin, links = image.header, symbols[CONSTANTS], extension.links
    hooks = {Role.SELECT: header.select, Role.PROCESS: header.process}
    starts = {f.name: 2 * hooks[f.role] for f in extension.module.functions if f.role in hooks}
    constants = extension.storage.sizes[CONSTANTS]
    return Surroundings(
        statics=range(header.statics, header.statics + header.statics_size),
        constants=range(origin, origin + constants + -constants % abi.PAGE_SIZE),
        fence=header.fence,
        ram=links.ram,
        symbols=symbols,
        needs={
            name: {
                f: Need(
                    links.neighbours.stack_bytes(depth),
                    is_bounded and calls_are_bounded(depth, links.neighbours),
                )
                for f, (depth, is_bounded) in (
                    record.linkage.needs
                    if record.linkage and name in links.peers.used_by(links.own.name)
                    else {}
                ).items()
            }
            for name, record in links.neighbours.items()
        },
        starts=starts | {export.name: origin + export.offset for export in image.record.exports},
        stored=dict(_stored_words(extension, image, origin)),
    )


def _stored_words(
    extension: Extension, image: "Image", origin: int
) -> Iterator[tuple[tuple[str, int], int]]:
    """What each slot with a first value starts with, taken as the address of code."""
    data = b"".join(image.data.values())
    sections = {
        CONSTANTS: (image.code, 0),
        STATICS: (image.code, image.header.initial_values - origin),
        PERSISTENT: (data, len(data) - image.header.logical_count * abi.PAGE_SIZE),
    }
    for item in extension.module.objects:
        address = extension.storage.addresses[item.name]
        memory, start = sections[address.symbol]
        for link in item.links:
            at = start + address.offset + link.slot
            yield (item.name, link.slot), 2 * int.from_bytes(memory[at : at + 2], "little")


def _refusal(
    fault: Fault, outlines: list[Outline], extension: Extension, image: "Image"
) -> RefusedError:
    """It names the module's line and, if a system component may be the cause, that one's too."""
    name = next((item.name for item in outlines if fault.address in item.span), None)
    lines = extension.lines(image)
    before = bisect.bisect_right(lines, fault.address, key=lambda line: line.address)
    source = lines[before - 1].origin.source if name else None
    cause = f"the code for {name or extension.module.name} {fault.cause}"
    quotation = f"{fault.address:04X}: {lines[before - 1]}" if name else ""

    users = [name] if name in extension.calls else _callers_of(name, extension)
    suspects = [call for user in users for call in extension.calls.get(user, ()) if call.factory]
    if call := min(suspects, key=lambda call: call.source != source, default=None):
        is_certain = call.source == source or name not in extension.calls
        cause += f"; {'it comes' if is_certain else 'it may come'} from {call.callee}"
        cause += f", at {call.factory}"
        source = source or call.source
    return RefusedError(cause, source, quotation)


def _callers_of(helper: str | None, extension: Extension) -> list[str]:
    routines = extension.routines.values()
    return [routine.name for routine in routines if helper and helper in routine.callees]
