"""What an integer or a reference may be, and how two such answers are joined."""

from facade.core.types import Int, RefType, Type
from facade.tools.ssa import pointers
from facade.tools.ssa.intervals import ANY, Interval
from facade.tools.ssa.pointers import Pointer

Content = Interval | Pointer | None  # nothing is known of code or of instances


def anything(type: Type | None) -> Content:
    if isinstance(type, Int):
        return ANY[type]
    return pointers.UNKNOWN if isinstance(type, RefType) else None


def joined(old: Content, new: Content, pressure: int | None = None) -> Content:
    """Gives `old` itself if that covers `new`. With a pressure, it widens."""
    if old is new or old is None or new is None:
        return old
    if isinstance(old, Interval):
        assert isinstance(new, Interval)
        if old.covers(new):
            return old
        return old.join(new) if pressure is None else old.widened(new, pressure)
    assert not isinstance(new, Interval)
    return pointers.joined(old, new, pressure)
