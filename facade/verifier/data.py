"""The rules for layouts, objects, sticky arrays and instances, and for their first values."""

from facade.core import limits
from facade.core.errors import Source, require, require_at_most
from facade.core.model import PAGE_SIZE, Instances, Link, Module, Object, Sticky
from facade.core.scope import Symbols
from facade.core.types import BYTES, InstanceType, Int, Kind, Layout, RefType, Slot
from facade.verifier.typing_rules import check_mention, check_source_type, check_type


def check_data(module: Module, symbols: Symbols) -> None:
    for layout in module.layouts:
        _check_layout(layout, symbols)
    for item in module.objects:
        check_object(item, symbols, None)
    for instances in module.instances:
        _check_instances(instances, symbols)
    for item in module.objects:
        _check_initial_value(item, symbols)
    for sticky in module.stickies:
        _check_sticky(sticky)


def _check_sticky(sticky: Sticky) -> None:
    require_at_most(len(sticky.values), limits.MAX_STICKY_VALUES, f"values in @{sticky.name}", None)
    require_at_most(sticky.type.size, limits.MAX_STICKY_SIZE, "bytes in a sticky value", None)
    fits = all(sticky.type.wrap(value) == value for value in sticky.values)
    require(sticky.values and fits, None, f"@{sticky.name} needs values that fit {sticky.type}")


def _check_layout(layout: Layout, symbols: Symbols) -> None:
    require_at_most(len(layout.slots), limits.MAX_SLOTS, f"slots in {layout.name}", None)
    require_at_most(layout.size, limits.MAX_OBJECT_SIZE, f"bytes in {layout.name}", None)
    require(layout.slots, None, f"layout {layout.name} has no slot")
    end = 0
    for slot in layout.slots:
        check_type(slot.type, symbols, None)
        require(
            not isinstance(slot.type, Int), None, "a slot holds a reference, code or an instance"
        )
        is_plain = isinstance(slot.type, RefType) or slot.kinds is Kind.ANY
        require(is_plain, None, "only a slot of a reference has kinds")
        require(slot.offset >= end, None, f"the slots of {layout.name} overlap")
        end = slot.offset + slot.type.size
    require(end <= layout.size, None, f"a slot lies outside {layout.name}")


def check_object(item: Object, symbols: Symbols, source: Source | None) -> None:
    check_type(RefType(item.layout), symbols, source)
    require_at_most(item.size, limits.MAX_OBJECT_SIZE, f"bytes in @{item.name}", source)
    is_whole = item.size > 0 and item.size % symbols.layouts[item.layout].size == 0
    require(is_whole, source, f"@{item.name} is not a whole number of {item.layout}")
    require(len(item.kind) == 1, source, f"@{item.name} must lie in one kind of memory")
    check_source_type(item.source_type, source)
    if item.is_paged:
        is_blank = (item.kind, item.layout, item.data) == (Kind.PERSISTENT, BYTES, b"")
        cause = f"paged @{item.name} must be whole pages of {PAGE_SIZE} persistent zeros"
        require(is_blank and item.size % PAGE_SIZE == 0, source, cause)


def _check_initial_value(item: Object, symbols: Symbols) -> None:
    layout = symbols.layouts[item.layout]
    require(len(item.data) <= item.size, None, f"@{item.name} has more data than bytes")
    for start in range(0, len(item.data) if layout.slots else 0, layout.size):
        for slot in layout.slots:
            under = item.data[start + slot.offset : start + slot.offset + slot.type.size]
            require(not any(under), None, f"@{item.name} has data in a slot")
    require_at_most(len(item.links), limits.MAX_LINKS, f"links in @{item.name}", None)
    is_once_each = len({link.slot for link in item.links}) == len(item.links)
    require(is_once_each, None, f"@{item.name} gives one slot two values")
    slots = {slot.offset: slot for slot in layout.slots}
    for link in item.links:
        is_slot = 0 <= link.slot < item.size and link.slot % layout.size in slots
        require(is_slot, None, f"@{item.name} has no slot at {link.slot}")
        _check_link(item, slots[link.slot % layout.size], link, symbols)


def _check_link(item: Object, slot: Slot, link: Link, symbols: Symbols) -> None:
    mismatch = f"slot {link.slot} of @{item.name} cannot hold that part of @{link.symbol}"
    if isinstance(slot.type, InstanceType):
        array = symbols.instances.get(link.symbol)
        is_index = link == Link(link.slot, link.symbol, link.start)
        require(array and is_index and 0 <= link.start < array.count, None, mismatch)
        assert array is not None
        is_pool = symbols.classes[array.of].is_counted
        require(symbols.descends(array.of, slot.type.name) and not is_pool, None, mismatch)
        _check_lifetime(item, array)
        return
    if not isinstance(slot.type, RefType):
        function = symbols.functions.get(link.symbol)
        is_plain = link == Link(link.slot, link.symbol)
        require(function and function.type == slot.type and is_plain, None, mismatch)
        check_mention(link.symbol, False, symbols, None)
        return
    target = symbols.objects.get(link.symbol)
    require(target and 0 <= link.start <= link.start + link.length <= target.size, None, mismatch)
    assert target is not None
    outer, inner = symbols.layouts[target.layout], symbols.layouts[slot.type.layout]
    is_whole_array = outer == inner and link.start % outer.size == link.length % outer.size == 0
    is_member = outer.holds_array(link.start % outer.size, link.length, inner)
    is_aligned = link.offset % inner.size == 0 and Int.I16.wrap(link.offset) == link.offset
    require((is_whole_array or is_member) and is_aligned, None, mismatch)
    require(target.kind in slot.kinds, None, mismatch)
    _check_lifetime(item, target)


def _check_lifetime(item: Object, target: Object | Instances) -> None:
    outlives = item.kind is Kind.PERSISTENT and target.kind is Kind.RAM
    require(not outlives, None, f"persistent @{item.name} would outlive @{target.name}")


def _check_instances(item: Instances, symbols: Symbols) -> None:
    check_type(InstanceType(item.of), symbols, None)
    most = limits.MAX_INSTANCES
    require(0 < item.count <= most, None, f"@{item.name} must have 1 to {most} instances")
    may_lie = len(item.kind) == 1 and item.kind in symbols.classes[item.of].kinds
    require(may_lie, None, f"@{item.name} lies in a memory that {item.of} does not allow")
    own = {c.name: c for c in symbols.ancestry(item.of) if c.name not in symbols.origins}
    for fields in item.fields:
        owner = own.pop(fields.owner, None)
        cause = f"@{item.name} cannot give the fields of {fields.owner} a first value"
        require(owner and not owner.is_counted, None, cause)
        assert owner is not None
        size = item.count * owner.size
        _check_initial_value(Object(item.name, item.kind, size, owner.layout, fields.data), symbols)
