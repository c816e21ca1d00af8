/* The quick way to one byte. `camille bench` gives this file to avr-gcc too. */

#ifndef STORED_BYTE
#define STORED_BYTE(address) store[address]
#endif

/* What may be read with no further question: the first piece of the current file, or nothing.
 * They are set anew whenever the current file or a right may have changed. */
static uint16_t readable_start, readable_size;

static int read_beyond_first_piece(uint16_t offset);

int fs_read_byte(uint16_t offset)
{
    if (offset >= readable_size) {
        return read_beyond_first_piece(offset);
    }
    return STORED_BYTE(offset + readable_start);
}
