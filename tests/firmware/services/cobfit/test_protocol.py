"""Each rule of the protocol, on one card that hears just what the test has it hear."""

import dataclasses

import pytest

import camille
from camille.group.frames import NO_MESSAGE, TAG_SIZE, Frame, Kind, Slot, Vote, tagged
from camille.group.member import Member, blank_card
from tests.firmware.services.cobfit.puppets import A, B, C, Puppets, checkpoint, key_of


@pytest.fixture
def group():
    return Puppets()


def test_a_card_echoes_only_the_owner_and_is_ready_after_a_quorum(group):
    group.say([2], Slot(B))
    assert group.answer().message == NO_MESSAGE
    group.say([1], Slot(A))
    assert group.answer() == Slot(A)
    group.say([3], Slot(A))
    assert group.answer() == Slot(A, backs_in=1)


def test_a_card_that_was_told_otherwise_follows_two_that_are_ready(group):
    group.say([1], Slot(A))
    group.say([2], Slot(B, backs_in=1))
    assert group.answer() == Slot(A)
    group.say([3], Slot(B, backs_in=1))
    assert group.answer() == Slot(B, backs_in=1, vote=Vote.IN)
    assert group.beat().suspects == 0b10


def test_a_traitor_cannot_keep_the_place_of_the_rival(group):
    group.say([1], Slot(A))
    for _ in range(16):
        group.say([1], Slot(C, backs_in=1))
        group.say([2, 3], Slot(B, backs_in=1))
        group.beat()
    assert group.answer().message == B


@pytest.mark.parametrize("write", range(1, 5))
@pytest.mark.parametrize("when", list(camille.Cut))
def test_a_power_cut_takes_back_no_echo_that_has_left(group, write, when):
    group.say([1], Slot(A))
    assert group.answer().message == A
    group.say([2], Slot(A))
    group.member.card.chip.plan_cut(write, when)
    with pytest.raises(camille.PowerLostError):
        group.beat()
    group.member.power_up()
    group.say([1], Slot(B))
    assert group.answer().message == A
    assert group.sent[-1].stamp > group.sent[0].stamp


def test_only_a_quorum_of_reports_convicts(group):
    group.say([2, 3], Slot(), suspects=0b10)
    assert group.answer().backs_out == 0
    group.say([1], Slot(), suspects=0b10)
    assert group.answer().backs_out == 1


def test_reports_of_another_round_do_not_count(group):
    group.say([1, 2, 3], Slot(), suspects=0b10, round=7)
    assert group.answer().backs_out == 0


def test_split_votes_go_on_to_a_coordinator(group):
    def both(phase, vote):
        return Slot(A, phase, phase, phase, vote)

    for phase in (1, 2):
        group.say([1], both(phase, Vote.IN))
        group.say([2, 3], both(phase, Vote.NONE))
        group.say([2], both(phase, Vote.OUT))
        assert group.answer().phase == phase + 1
    assert (group.answer().backs_in, group.answer().backs_out) == (2, 3)

    group.say([1, 2, 3], both(3, Vote.NONE))
    assert group.answer().vote == Vote.NONE
    group.say([3], both(3, Vote.OUT))
    assert group.answer().vote == Vote.OUT

    group.say([1], both(3, Vote.IN))
    assert group.answer().phase == 3  # it waits for a quorum that agrees
    group.say([2], both(3, Vote.OUT))
    assert group.answer() == Slot(A, 4, 3, 4, last_vote=Vote.OUT)


def test_a_silent_coordinator_is_not_awaited_for_ever(group):
    for _ in range(3):
        group.say([1, 2], Slot(backs_out=3, phase=3))
        group.beat()
    assert group.answer() == Slot(backs_out=3, phase=3, last_vote=Vote.OUT)
    assert group.answer(beats=10).vote == Vote.OUT


def test_one_seat_cannot_drag_a_card_through_the_phases(group):
    group.say([1], Slot(A, 500, 500, 500, Vote.OUT, Vote.OUT))
    assert group.answer(beats=2) == Slot(A)


def test_a_checkpoint_needs_two_copies_that_are_the_same(group):
    group.offer([1, 1], checkpoint(5, state=b"false"))
    group.offer([2], checkpoint(5))
    assert group.member.latest.rounds == 0
    for _ in range(16):
        group.offer([1], checkpoint(5, state=b"false"))
        group.offer([2, 3], checkpoint(5))
        group.beat()
    assert group.member.checkpoints[1:] == [checkpoint(5)]


def test_a_card_offers_two_checkpoints_to_one_that_is_far_behind(group):
    group.offer([1, 2], checkpoint(5))
    group.offer([1, 2], checkpoint(6))
    group.deliver(group.frame(3))
    group.beat()
    offered = [each.body for each in group.sent if each.kind == Kind.CHECKPOINT]
    assert offered[-2:] == [checkpoint(5).to_bytes(), checkpoint(6).to_bytes()]


def test_replayed_heartbeats_keep_nobody_alive(group):
    old = group.frame(1)
    for _ in range(14):
        for frame in (old, group.frame(2), group.frame(3)):
            group.deliver(frame)
        group.beat()
    assert group.beat().suspects == 0b10


def test_an_idle_group_writes_nothing(group):
    group.offer([1, 2, 3], checkpoint(1))
    group.beat()
    writes = group.member.card.chip.writes
    for _ in range(15):
        for seat in (1, 2, 3):
            group.deliver(group.frame(seat, round=1))
        assert group.beat().kind == Kind.HEARTBEAT
    assert group.member.card.chip.writes == writes


def test_frames_that_are_not_authentic_are_refused(group):
    frame = group.frame(1).with_slots([Slot(A)] * 4)
    true = tagged(frame.to_bytes(), key_of(1))
    flipped = [true[:at] + bytes([true[at] ^ 1]) + true[at + 1 :] for at in range(len(true))]
    others = [dataclasses.replace(frame, sender=seat).to_bytes() for seat in (0, 2, 4, 255)]
    misshapen = [frame.to_bytes()[:-1], frame.to_bytes() + b"\0", b"", bytes(247)]
    forgeries = flipped + [tagged(each, key_of(1)) for each in others + misshapen] + [b"\1"]
    for forgery in forgeries:
        group.member.receive(forgery)
    assert group.member.rejected == len(forgeries)
    assert group.answer().message == NO_MESSAGE


def test_only_a_card_with_the_present_key_of_a_vacant_seat_joins(group):
    def asks(key):
        frame = group.frame(3, round=1, is_asking=True)
        group.member.receive(tagged(frame.to_bytes(), key))
        return group.beat().kind == Kind.ROW

    group.offer([1, 2], checkpoint(1, view=0b0111))
    assert group.member.set_key(3, key_of(9))
    assert not asks(key_of(3))
    assert asks(key_of(9))


def test_a_liar_is_not_welcome_until_its_seat_has_a_new_key(group):
    def asks():
        group.deliver(group.frame(1, round=1, is_asking=True))
        return group.beat().kind == Kind.ROW

    group.say([1], Slot(A))
    group.say([1], Slot(B))
    group.offer([2, 3], checkpoint(1, view=0b1101))
    group.member.power_up()
    group.offer([2, 3], checkpoint(1, view=0b1101))
    assert not asks()
    assert group.member.set_key(1, key_of(1))
    assert asks()


def test_a_newcomer_says_nothing_in_a_round_of_its_predecessor():
    member = Member(blank_card(0), 0, 4, is_founder=False)
    assert not member.submit(b"early")
    [copies] = member.tick()
    assert Frame.from_bytes(copies[1][TAG_SIZE:]).kind == Kind.HEARTBEAT
