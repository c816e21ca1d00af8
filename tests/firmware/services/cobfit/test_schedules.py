"""Schedules that a random network seldom finds: the worst that calm allows, and a seat retaken."""

import pytest

from camille.group.frames import Frame, Kind, Slot, tagged
from tests.firmware.services.cobfit.puppets import A, B, Puppets, checkpoint, key_of


@pytest.fixture
def group():
    return Puppets()


def copy_from(group, sender, offered, rounds=None):
    return group.frame(
        sender, Kind.CHECKPOINT, round=rounds or offered.rounds, body=offered.to_bytes()
    )


def test_a_checkpoint_counts_though_a_later_frame_overtakes_it(group):
    for sender in (1, 2):
        copy = copy_from(group, sender, checkpoint(1))
        group.deliver(group.frame(sender, round=1))
        group.deliver(copy)
    assert group.member.latest == checkpoint(1)


def test_a_row_counts_though_a_later_frame_overtakes_it(group):
    row = group.frame(1).with_slots([Slot(), Slot(A), Slot(), Slot()])
    group.deliver(copy_from(group, 1, checkpoint(0)))
    group.deliver(row)
    assert group.answer().message == A


def test_a_report_that_was_long_withdrawn_does_not_count_again(group):
    old = [Frame(Kind.HEARTBEAT, sender, suspects=0b10, stamp=1) for sender in (1, 2, 3)]
    group.stamp = 100
    group.say([1, 2, 3], Slot())
    for frame in old:
        group.deliver(frame)
    assert group.answer().backs_out == 0


def test_traitors_cannot_keep_a_member_from_its_checkpoint():
    """Each true copy comes in one beat of three, and the traitors answer it at once."""
    group = Puppets(size=7)
    true = checkpoint(1, view=0b1111111)
    group.beat(2)
    for sender in (1, 3, 6) * 2:
        for traitor in (2, 5):
            group.offer([traitor], checkpoint(1, state=bytes([traitor, sender])))
        group.offer([sender], true)
        group.beat()
    assert group.member.latest == true


def test_a_traitor_that_claims_to_be_far_ahead_gets_no_more_say(group):
    group.offer([1], checkpoint(9, state=b"false"))
    for _ in range(2):
        for sender in (2, 3):
            group.offer([sender], checkpoint(1))
            group.offer([1], checkpoint(9, state=b"false"))
            group.offer([1], checkpoint(1, state=b"false"))
    assert group.member.latest == checkpoint(1)


def test_the_next_checkpoint_may_come_from_a_card_that_is_one_further(group):
    group.offer([1], checkpoint(1, state=b"false"))
    group.deliver(copy_from(group, 2, checkpoint(1), rounds=2))
    group.offer([2], checkpoint(2))
    group.offer([3], checkpoint(1))
    assert group.member.latest == checkpoint(1)


def test_a_checkpoint_is_offered_at_each_beat_until_its_need_is_over(group):
    def offers(beats):
        group.sent.clear()
        group.beat(beats)
        return sum(frame.kind == Kind.CHECKPOINT for frame in group.sent)

    group.offer([1, 2], checkpoint(1))
    group.beat(2)
    group.deliver(group.frame(3))
    assert offers(3) == 3
    group.deliver(group.frame(3, round=1))
    assert offers(1) == 0
    group.deliver(group.frame(3))
    group.beat(12)
    assert offers(1) == 0  # it has gone silent


def test_a_card_that_never_saw_a_seat_vacant_takes_its_new_key(group):
    group.offer([1, 2], checkpoint(5))
    assert group.member.set_key(3, key_of(9))
    frame = group.frame(3, round=5).to_bytes()
    group.member.receive(tagged(frame, key_of(9)))
    assert group.member.rejected == 0
    group.member.receive(tagged(frame, key_of(3)))
    assert group.member.rejected == 1


def test_a_new_card_is_no_liar_for_what_its_predecessor_said(group):
    group.offer([1, 2], checkpoint(1, view=0b0111))
    group.deliver(group.frame(3, round=1, is_asking=True))
    group.beat()
    group.say([3], Slot(A), seat=3, round=1, is_asking=True)
    assert group.answer(seat=3).message == A

    assert group.member.set_key(3, key_of(9))
    row = group.frame(3, round=1, is_asking=True).with_slots([Slot()] * 3 + [Slot(B)])
    group.member.receive(tagged(row.to_bytes(), key_of(9)))
    group.offer([1, 2], checkpoint(2))
    assert group.beat().suspects == 0


def test_a_card_never_takes_itself_for_a_liar(group):
    group.beat()
    group.say([1, 2], Slot(A), seat=0)
    assert group.beat().suspects == 0


@pytest.mark.parametrize(("size", "quorum"), [(5, 4), (6, 5), (7, 5)])
def test_ready_takes_n_less_t_echoes(size, quorum):
    group = Puppets(size)
    group.say(range(1, quorum - 1), Slot(A))
    assert group.answer() == Slot(A)
    group.say([quorum - 1], Slot(A))
    assert group.answer() == Slot(A, backs_in=1)


def test_a_frame_has_nothing_of_the_key_that_came_before_it(group):
    assert group.member.set_key(3, key_of(0xA5))
    assert b"\xa5" * 4 not in group.member.card.transmit("8020000000").data


def test_a_lie_that_is_played_again_costs_no_write(group):
    group.say([1], Slot(A))
    group.say([1], Slot(B))
    group.beat()
    writes = group.member.card.chip.writes
    for _ in range(5):
        group.say([1], Slot(B))
        group.beat()
    assert group.member.card.chip.writes == writes
