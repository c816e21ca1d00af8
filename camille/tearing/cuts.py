"""The moments at which the power goes, their names, and the chip that each leaves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Self

from emulator import ChipImage, Cut, Write
from facade.core.errors import RefusedError

_FIRST_WIPES = 2
_MOMENT = r"([1-9][0-9]{0,8}):(before|during|after)"
_POINT = re.compile(rf"([0-9]{{1,9}}):{_MOMENT}(?:/{_MOMENT})?")


class Moment(NamedTuple):
    write: int  # from 1
    when: Cut

    def __str__(self) -> str:
        return f"{self.write}:{self.when.name.lower()}"


@dataclass(frozen=True)
class CutPoint:
    """Names a cut, as `3:2:during`, or with a second one in recovery as `3:2:during/1:after`."""

    step: int  # from 1; 0 is the first power-up
    moment: Moment
    in_recovery: Moment | None = None

    def __str__(self) -> str:
        return f"{self.step}:{self.moment}" + (f"/{self.in_recovery}" if self.in_recovery else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _POINT.fullmatch(text.strip().lower())
        if not match:
            raise RefusedError(f"{text!r} does not name a cut, as 3:2:during does")
        step, write, when, second_write, second_when = match.groups()
        second = Moment(int(second_write), Cut[second_when.upper()]) if second_write else None
        return cls(int(step), Moment(int(write), Cut[when.upper()]), second)


def worth_cutting(recovery: Sequence[Write], is_at_root: bool) -> list[int]:
    """The numbers of a recovery's writes, but for long runs of wipes.

    The kernel wipes other roots first. What follows are pages that nothing names, all alike, and as
    many as the step has written. So the middle of a run is left out, and so is a recovery that is
    one long run, unless the first cut `is_at_root`.
    """
    is_wipe = [write.is_wipe and not write.is_eeprom for write in recovery]
    if len(recovery) > _FIRST_WIPES + 1 and all(is_wipe) and not is_at_root:
        return []
    inside = [True] * (_FIRST_WIPES + 2)
    return [
        number
        for number in range(1, len(recovery) + 1)
        if is_wipe[max(number - _FIRST_WIPES - 1, 0) : number + 1] != inside
    ]


def cut_images(
    image: ChipImage, writes: Sequence[Write], seed: str
) -> Iterator[tuple[Moment, ChipImage]]:
    """Three for each write. The garbage of one depends on the seed and its number alone."""
    for number, write in enumerate(writes, 1):
        yield Moment(number, Cut.BEFORE), image
        yield Moment(number, Cut.DURING), write.torn(image, Random(f"{seed} {number}"))
        image = write.finished(image)
        yield Moment(number, Cut.AFTER), image
