/* Hands each function of camille_fs.h to the key holder's `call`. */
#include <camille_fs.h>

uint16_t open(uint16_t id) { return fs_open(id); }
uint16_t open_path(const uint16_t *ids) { return fs_open_path(ids, camille_length(ids) / 2); }
uint16_t size(void) { return fs_size(); }
int read_byte(uint16_t offset) { return fs_read_byte(offset); }
uint16_t read(uint16_t offset, uint8_t *to) { return fs_read(offset, to, camille_length(to)); }
uint8_t record_size(uint8_t number) { return fs_record_size(number); }
uint16_t append(const uint8_t *bytes) { return fs_append_record(bytes, camille_length(bytes)); }
bool is_verified(uint8_t reference) { return fs_is_verified(reference); }

uint16_t update(uint16_t offset, const uint8_t *bytes)
{
    return fs_update(offset, bytes, camille_length(bytes));
}

uint16_t read_record(uint8_t number, uint8_t *to)
{
    return fs_read_record(number, to, camille_length(to));
}

uint16_t update_record(uint8_t number, const uint8_t *bytes)
{
    return fs_update_record(number, bytes, camille_length(bytes));
}

uint16_t verify(uint8_t reference, const uint8_t *pin)
{
    return fs_verify(reference, pin, camille_length(pin));
}

/* Asks fs for more bytes than the buffer has. */
uint16_t overrun(uint8_t *to) { return fs_read(0, to, camille_length(to) + 1); }

uint16_t update_and_fail(uint8_t byte)
{
    fs_update(0, &byte, 1);
    camille_fail();
    return 0;
}

uint16_t guess_and_fail(void)
{
    fs_verify(1, "no", 2);
    camille_fail();
    return 0;
}

CAMILLE_AID(0xF0, 'C', 'L', 'I', 'E', 'N', 'T');

/* As many statics as fs leaves, so that the stack is the least that it can be. */
static uint8_t ballast[BALLAST];
uint8_t use_ballast(uint16_t at) { return ballast[at]++; }

/* CLA 90 reads the byte at P1 P2. */
uint16_t camille_process(struct camille_apdu *apdu)
{
    if (apdu->cla != 0x90) {
        return fs_command(apdu);
    }
    int byte = fs_read_byte((uint16_t)apdu->p1 << 8 | apdu->p2);

    apdu->data[0] = byte >> 8;
    apdu->data[1] = byte;
    apdu->reply_length = 2;
    return CAMILLE_SW_DONE;
}
