"""Worst-case cycles of whole functions on a card, from CALL to RET as `run` counts them."""

from collections.abc import Iterable, Mapping

from avr_backend.isa.instructions import FORMS
from camille.generator.extension import Extension
from camille.generator.notes import read_note
from camille.linker.record import Record
from camille.linker.symbols import split_foreign
from camille.timing.costs import NEW_LINE, Cost, Obstacle, Times, UnboundedError
from camille.timing.kernel import service_times
from camille.timing.routines import Routines
from firmware import abi, timing

Bound = int | Obstacle

# The limit of the active supply current at 8 MHz with the peripherals off, for the 644P's siblings:
# the ATmega164P and 324P (Atmel 8011Q, section 25.1) and the ATmega644 (2593O). Those give no
# current for programming the memories, so the energy is an estimate and no bound.
VOLTS = 5.0
MILLIAMPS = 9.0

_HALF_A_TICK = abi.CLOCK_HZ // abi.TICKS_PER_SECOND // 2


def function_bounds(
    extension: Extension, records: Mapping[str, Record], names: Iterable[str] | None = None
) -> dict[str, Bound]:
    """Of all functions, or of those named. `records` has the extensions that this one calls."""
    routines, card = Routines(extension), _Card(records)
    roles = {function.name: function.role for function in extension.module.functions}
    return {
        name: card.bound(routines.cost_of(name), roles[name].starts_commands)
        for name in (roles if names is None else names)
    }


def command_bounds(extension: Extension, records: Mapping[str, Record]) -> dict[str, Bound]:
    """Of each function that the kernel can start: hooks, exports and public functions."""
    names = [item.name for item in extension.module.functions if item.role.starts_commands]
    return function_bounds(extension, records, names)


def stored_bounds(name: str, records: Mapping[str, Record]) -> dict[str, Bound]:
    """The same from a record, of those whose bounds an upgrade of another extension can change."""
    linkage, card = records[name].linkage, _Card(records)
    if linkage is None:
        return {}
    return {
        function: card.bound(cost, True)
        for function, cost in read_note(linkage.times, Times).dependent.items()
    }


def milliseconds(cycles: int) -> float:
    return 1000 * cycles / abi.CLOCK_HZ


def microjoules(cycles: int) -> float:
    return milliseconds(cycles) * VOLTS * MILLIAMPS


class _Card:
    def __init__(self, records: Mapping[str, Record]) -> None:
        self._records = records
        self._whole: dict[str, Cost] = {}

    def bound(self, cost: Cost | Obstacle, starts_command: bool) -> Bound:
        if isinstance(cost, Obstacle):
            return cost
        try:
            cost = self._with_callees(cost)
        except UnboundedError as error:
            return error.obstacle
        free_lines = abi.LINE_COUNT if starts_command else 0
        rewrites = max(cost.uses.get(NEW_LINE, 0) - free_lines, 0)
        cycles = FORMS["call"].cycles + cost.cycles + rewrites * service_times().rewrite
        return cycles + timing.TIME_TRAP * (cycles > _HALF_A_TICK)

    def _with_callees(self, cost: Cost) -> Cost:
        whole = Cost(cost.cycles, {NEW_LINE: cost.uses.get(NEW_LINE, 0)})
        for callee, count in cost.callees.items():
            if callee not in self._whole:
                self._whole[callee] = self._with_callees(self._stored(callee))
            whole += self._whole[callee] * count
        return whole.checked()

    def _stored(self, callee: str) -> Cost:
        parts = split_foreign(callee)
        assert parts is not None
        linkage = self._records[parts[0]].linkage
        assert linkage is not None
        if isinstance(stored := read_note(linkage.times, Times).offered[parts[1]], str):
            raise UnboundedError(f"{'.'.join(parts)}, which has {stored}", None)
        return stored
