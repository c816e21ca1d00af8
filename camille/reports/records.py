"""What an extension's record says of it, and what each part of the record costs."""

from dataclasses import dataclass

from camille.linker.record import Record, compressed
from camille.security.summaries import StoredSummary
from facade import binary
from facade.core.model import Role
from facade.linking.interface import outline


@dataclass(frozen=True)
class RecordSizes:
    """In bytes. Each part is compressed alone, so they may add up to more than the whole."""

    whole: int
    typing: int  # the interface without its bodies
    bodies: int  # what those that may be inlined add to that
    relocations: int
    inventory: int
    lines: int  # with the depths of frames
    conduct: int  # the summary of its effects


def record_sizes(record: Record) -> RecordSizes:
    typing = bodies = relocations = 0
    if record.linkage:
        typing = len(compressed(binary.encode(outline(record.peer.module))))
        bodies = len(compressed(record.linkage.interface)) - typing
        relocations = len(compressed(record.linkage.relocations))
    inventory = len(compressed(record.inventory))
    lines = len(compressed((record.line_table, record.frame_table)))
    summary = len(compressed(record.summary)) if StoredSummary.read(record) else 0
    whole = len(record.to_bytes())
    return RecordSizes(whole, typing, bodies, relocations, inventory, lines, summary)


def public_names(record: Record) -> list[str]:
    """Of the classes and the functions that others may bind, as far as its policy lets them."""
    interface = record.peer.module
    classes = [item.name for item in interface.classes if item.is_public]
    return classes + [item.name for item in interface.functions if item.role is Role.PUBLIC]
