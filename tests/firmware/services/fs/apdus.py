"""Commands of the file system, as bytes, and cards that have it."""

import functools

import camille


def apdu(ins, p1=0, p2=0, data=b"", le=None, cla=0):
    body = bytes([len(data)]) + data if data else b""
    return bytes([cla, ins, p1, p2]) + body + (b"" if le is None else bytes([le % 256]))


def tlv(tag, value):
    return bytes([tag, len(value)]) + value


def create(id, descriptor, size=None, name=None, sfi=None, rules=None):
    """`descriptor` and `rules` are hex. `sfi` 0 asks for none."""
    objects = tlv(0x82, bytes.fromhex(descriptor)) + tlv(0x83, id.to_bytes(2))
    if size is not None:
        objects += tlv(0x80, size.to_bytes(2))
    if name is not None:
        objects += tlv(0x84, name)
    if sfi is not None:
        objects += tlv(0x88, bytes([sfi * 8]) if sfi else b"")
    if rules is not None:
        objects += tlv(0x8C, bytes.fromhex(rules))
    return apdu(0xE0, data=tlv(0x62, objects))


def create_df(id, **more):
    return create(id, "38", **more)


def create_binary(id, size, **more):
    return create(id, "01", size, **more)


FIXED, VARIABLE, CYCLIC = 2, 4, 6


def create_records(id, structure, size, count, **more):
    return create(id, f"{structure:02X}21{size:04X}{count:02X}", **more)


def select(*path):
    """From the MF."""
    ids = b"".join(id.to_bytes(2) for id in path)
    return apdu(0xA4, 8 if path else 0, 0x0C, ids)


def delete(id=None):
    return apdu(0xE4, data=b"" if id is None else id.to_bytes(2))


def read(offset=0, le=256):
    return apdu(0xB0, *offset.to_bytes(2), le=le)


def update(offset, data):
    return apdu(0xD6, *offset.to_bytes(2), data)


def erase(offset=0, end=None):
    return apdu(0x0E, *offset.to_bytes(2), b"" if end is None else end.to_bytes(2))


def read_record(number, mode=4, le=256):
    return apdu(0xB2, number, mode, le=le)


def update_record(number, data, mode=4):
    return apdu(0xDC, number, mode, data)


def append(data):
    return apdu(0xE2, data=data)


def verify(reference, value=b""):
    return apdu(0x20, 0, reference, value)


def set_secret(reference, value):
    return apdu(0x24, 1, reference, value)


def change(reference, old, new):
    return apdu(0x24, 0, reference, old + new)


def unblock(reference, puk, new=b""):
    return apdu(0x2C, 0 if new else 1, reference, puk + new)


def list_files(skipped=0, le=256):
    return apdu(0x34, *skipped.to_bytes(2), le=le, cla=0x80)


ACTIVATE = apdu(0x44, data=b"\x3f\x00")


@functools.cache
def _loaded():
    card = camille.Card.new()
    card.load("fs")
    return card


def new_card(*commands):
    """With fs, after these commands and a reset."""
    card = _loaded().copy()
    run(card, *commands)
    card.reset()
    return card


def run(card, *commands):
    """Each must succeed. Gives the data of the last."""
    response = None
    for command in commands:
        response = card.transmit(command)
        assert response.sw == 0x9000, f"{command.hex()} got {response.sw:04X}"
    return response and response.data


def status(card, command):
    return card.transmit(command).sw


def fill(card, data):
    run(card, *(update(at, data[at : at + 255]) for at in range(0, len(data), 255)))


def contents(card, size):
    return b"".join(run(card, read(at)) for at in range(0, size, 256))


def fill_card(card, size, first_id=0x100):
    """Gives the ids of the files that fitted."""
    id, writes = first_id, card.chip.writes
    while (answer := status(card, create_binary(id, size))) == 0x9000:
        id, writes = id + 1, card.chip.writes
    assert (answer, card.chip.writes) == (0x6A84, writes)
    return range(first_id, id)
