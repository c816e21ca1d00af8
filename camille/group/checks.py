"""What must hold of every run. Each check gives what it finds wrong."""

import itertools
from collections.abc import Callable, Iterator

from camille.group import purse
from camille.group.frames import NO_MESSAGE, Kind, Slot, seats_in
from camille.group.record import Run
from camille.group.scenario import Behaviour

# A card that does these may itself send any message, so none in its name is forged.
_INVENTIVE = {Behaviour.EQUIVOCATE, Behaviour.GARBLE}


def _settled(run: Run) -> Iterator[str]:
    if not run.has_settled:
        yield f"the group has not settled after {run.ticks} ticks"


def _same_messages(run: Run) -> Iterator[str]:
    agreed = {checkpoint.rounds: checkpoint for checkpoint in run.checkpoints}
    for history in run.correct:
        for own in history.checkpoints:
            other = agreed[own.rounds]
            if own.messages != other.messages or own.state != other.state:
                yield f"card {history.seat} delivers other messages in round {own.rounds - 1}"
        for old, new in itertools.pairwise(history.checkpoints):
            was_out = not (new.old_view & new.view) >> history.seat & 1 or any(
                history.seat not in seats_in(agreed[rounds].view)
                for rounds in range(old.rounds, new.rounds)
                if rounds in agreed
            )
            if new.rounds != old.rounds + 1 and not (was_out and new.rounds > old.rounds):
                yield f"card {history.seat} misses round {old.rounds}, though it is a member"


def _same_views(run: Run) -> Iterator[str]:
    agreed = {each.rounds: (each.old_view, each.view) for each in run.checkpoints}
    for history in run.correct:
        for own in history.checkpoints:
            if (own.old_view, own.view) != agreed[own.rounds]:
                yield f"card {history.seat} installs another view in round {own.rounds - 1}"


def _own_messages_delivered(run: Run) -> Iterator[str]:
    for history in run.correct:
        delivered = [payload for seat, payload in run.delivered if seat == history.seat]
        own = [payload for payload in delivered if payload in history.submitted]
        if own != history.submitted or len(own) != run.scenario.messages:
            yield f"the messages of card {history.seat} are not each delivered once, in order"


def _nothing_forged(run: Run) -> Iterator[str]:
    sent = {(each.seat, payload) for each in run.histories for payload in each.submitted}
    delivered = {message for history in run.correct for message in history.delivered}
    for seat, payload in sorted(delivered - sent):
        if not run.scenario.behaviours(seat) & _INVENTIVE:
            yield f"{payload.hex().upper()} is delivered, which card {seat} never sent"


def _failed_cards_removed(run: Run) -> Iterator[str]:
    views = [seats_in(checkpoint.view) for checkpoint in run.checkpoints]
    for seat in sorted(run.scenario.must_leave):
        if all(seat in view for view in (views if seat in run.scenario.newcomers else views[-1:])):
            yield f"card {seat} is not removed"


def _timely_cards_stay(run: Run) -> Iterator[str]:
    for seat in sorted(run.scenario.timely):
        if any(seat not in view for history in run.correct for view in history.views):
            yield f"card {seat} is removed, though it is correct and in time"


def _no_contradiction(run: Run) -> Iterator[str]:
    for history in run.correct:
        rows = [frame for frame in history.frames if frame.kind == Kind.ROW]
        for old, new in itertools.pairwise(rows):
            pairs = zip(old.slots, new.slots, strict=True)
            follows = old.round < new.round or (
                old.round == new.round and all(itertools.starmap(_may_follow, pairs))
            )
            if not follows:
                yield f"card {history.seat} contradicts itself in round {old.round}"


def _may_follow(old: Slot, new: Slot) -> bool:
    turns_ready = not old.backs_in and new.backs_in
    vote_then = {old.phase: new.vote, old.phase + 1: new.last_vote}.get(new.phase, old.vote)
    return (
        (old.message in (NO_MESSAGE, new.message) or bool(turns_ready))
        and old.backs_out <= new.backs_out
        and old.backs_in <= new.backs_in
        and old.phase <= new.phase
        and old.vote in (0, vote_then)
    )


def _right_balance(run: Run) -> Iterator[str]:
    if run.scenario.purse and run.has_settled:
        expected = purse.audit(payload for _, payload in run.delivered)
        for history in run.correct:
            found = purse.account_in(history.checkpoints[-1].state)
            if found != expected:
                yield f"card {history.seat} has {found}, and the payments come to {expected}"


_CHECKS: list[Callable[[Run], Iterator[str]]] = [
    _same_messages,
    _same_views,
    _own_messages_delivered,
    _nothing_forged,
    _failed_cards_removed,
    _timely_cards_stay,
    _no_contradiction,
    _right_balance,
    _settled,
]


def violations(run: Run) -> list[str]:
    return [violation for check in _CHECKS for violation in check(run)]
