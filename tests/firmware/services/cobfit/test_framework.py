"""The event manager, the constructor, the ways in, and the room that it all takes."""

import pytest

import camille
from camille.group.frames import NO_MESSAGE, Slot, as_message
from camille.group.member import AID, Service, Status, blank_card
from tests.camille.commands import write
from tests.firmware.services.cobfit.puppets import Puppets
from tests.firmware.services.fs import apdus

A = as_message(b"a")

FIGURE_2 = [
    (Service.ORDERING, Service.MEMBERSHIP),
    (Service.ORDERING, Service.BYZANTINE_MULTICAST),
    (Service.MEMBERSHIP, Service.BYZANTINE_MULTICAST),
    (Service.MEMBERSHIP, Service.GOSSIP),
    (Service.MEMBERSHIP, Service.HEARTBEAT),
]


@pytest.fixture
def group():
    return Puppets()


def comes_after(group, service, needed):
    order = group.member.call("cobfit.handlers")
    assert sorted(order) == list(Service)
    return order.index(service) > order.index(needed)


def test_handlers_run_after_those_that_they_depend_on(group):
    assert all(comes_after(group, *edge) for edge in FIGURE_2)
    assert not comes_after(group, Service.TRANSFER, Service.GOSSIP)
    assert group.member.call("cobfit.depend", Service.TRANSFER, Service.GOSSIP)
    group.member.power_up()
    assert all(comes_after(group, *edge) for edge in FIGURE_2)
    assert comes_after(group, Service.TRANSFER, Service.GOSSIP)


@pytest.mark.parametrize("needed", [Service.HEARTBEAT, Service.GOSSIP, Service.ORDERING])
def test_a_cycle_is_refused(group, needed):
    before = group.member.call("cobfit.handlers")
    assert not group.member.call("cobfit.depend", Service.HEARTBEAT, needed)
    assert group.member.call("cobfit.handlers") == before
    group.member.power_up()
    assert group.member.call("cobfit.handlers") == before


def test_a_suspended_service_gets_no_events_until_it_resumes(group):
    group.member.call("cobfit.suspend", Service.BYZANTINE_MULTICAST)
    group.member.power_up()
    group.say([1], Slot(A))
    assert group.answer().message == NO_MESSAGE
    group.member.call("cobfit.resume", Service.BYZANTINE_MULTICAST)
    group.say([1], Slot(A))
    assert group.answer().message == A


def test_a_failure_swaps_the_multicast_for_good(group):
    group.member.call("cobfit.swap", Service.BYZANTINE_MULTICAST, Service.CRASH_MULTICAST)
    group.say([1], Slot(A))
    assert group.answer() == Slot(A, backs_in=1)
    assert Status.IS_BYZANTINE not in group.member.status

    group.say([1, 2, 3], Slot(), suspects=0b1000)
    group.beat()
    group.member.power_up()
    assert Status.IS_BYZANTINE in group.member.status
    group.say([2], Slot(A), seat=2)
    assert group.answer(seat=2) == Slot(A)


@pytest.mark.parametrize(("seat", "size"), [(0, 3), (0, 8), (4, 4)])
def test_there_is_no_such_seat(seat, size):
    assert not blank_card(0).call("cobfit.take_seat", seat, size, 1).result


def test_a_card_keeps_its_seat_and_has_one_message_in_flight(group):
    member = group.member
    assert not member.call("cobfit.take_seat", 1, 4, 1)
    assert not member.set_key(0, bytes(32))
    assert not member.submit(b"")
    assert not member.submit(b"123456789")
    assert member.submit(b"12345678")
    assert not member.submit(b"next")


@pytest.mark.parametrize(
    ("apdu", "sw"),
    [
        ("00200000", 0x6E00),
        ("80200100", 0x6A86),
        ("8020000001FF", 0x6700),
        ("80280000", 0x6D00),
        ("80240000", 0x6982),
    ],
)
def test_bad_apdu_is_declined(group, apdu, sw):
    assert group.member.card.transmit(apdu).sw == sw


def test_a_card_without_a_seat_declines():
    card = blank_card(0)
    card.select(AID)
    assert card.transmit("80200000").sw == 0x6985


def test_no_other_extension_can_speak_for_the_card(folder):
    source = """
        #include <camille_cobfit.h>
        CAMILLE_EXTENDS(replica) struct other {};
        static CAMILLE_PERSISTENT struct other other;
        bool attach(void) { return cobfit_attach(&other); }
        bool speak(const uint8_t *text) { return cobfit_multicast(&other, text, 1); }
    """
    card = blank_card(0, has_purse=True)
    card.load(write("other.c", source))
    assert card.call("other.attach").result == 0
    member = Puppets(card=card).member
    assert member.call("other.speak", b"x") == 0
    assert member.call("group_purse.credit", 5, 0) == 1


def test_it_fits_a_card_with_fs_and_lfsr_and_2_kb_of_files():
    card = camille.Card.new(rom=["fs"])
    for service in ("cobfit", "group_purse", "lfsr"):
        card.load(service)
    for id in (1, 2):
        assert card.transmit(apdus.create_binary(id, 1024)).sw == 0x9000
        for offset in range(0, 1024, 128):
            assert card.transmit(apdus.update(offset, bytes([id]) * 128)).sw == 0x9000
    group = Puppets(card=card)
    group.say([1, 2], Slot(A))
    assert group.answer() == Slot(A, backs_in=1)
    assert card.call("lfsr.step", 0xACE1, 0x2D, 16).result == 0x5670
    card.reset()
    card.transmit(apdus.select(2))
    assert card.transmit(apdus.read(768)).data == b"\2" * 256
