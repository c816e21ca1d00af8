/* Sticky variables: integers in the EEPROM that change at once, atomically, and for good.
 *
 * A cell is a ring of slots, each a turn number and a value. A write fills the oldest slot, and
 * gives it the next turn number last. The present slot is the one whose number follows its
 * predecessor's and is not followed by its successor's. With four slots that holds of exactly one,
 * whatever a torn write leaves in the oldest. */
#include <avr/eeprom.h>
#include <util/atomic.h>

#include "kernel.h"

uint8_t eeprom_get(uint16_t address)
{
    return eeprom_read_byte((const uint8_t *)address);
}

void eeprom_put(uint16_t address, uint8_t byte)
{
    eeprom_update_byte((uint8_t *)address, byte);
    eeprom_busy_wait();
}

static uint16_t slot_at(uint16_t cell, uint8_t width, uint8_t slot)
{
    return cell + slot % STICKY_SLOTS * (uint8_t)(1 + width);
}

static uint8_t present_slot(uint16_t cell, uint8_t width)
{
    uint8_t previous = eeprom_get(slot_at(cell, width, 0));
    bool follows = false;
    uint8_t slot = 0;

    for (; slot <= STICKY_SLOTS; slot++) {
        uint8_t next = eeprom_get(slot_at(cell, width, slot + 1));
        bool is_followed = next == (uint8_t)(previous + 1);

        if (follows && !is_followed) {
            break;
        }
        follows = is_followed;
        previous = next;
    }
    return slot;
}

uint32_t sticky_get(uint16_t cell, uint8_t width)
{
    uint16_t slot = slot_at(cell, width, present_slot(cell, width));
    uint32_t value = 0;

    for (uint8_t i = width; i > 0; i--) {
        value = value << 8 | eeprom_get(slot + i);
    }
    return value;
}

void sticky_set(uint16_t cell, uint8_t width, uint32_t value)
{
    uint8_t present = present_slot(cell, width);
    uint8_t turn = eeprom_get(slot_at(cell, width, present)) + 1;
    uint16_t oldest = slot_at(cell, width, present + 1);

    /* The time limit must not strike while the EEPROM is busy. */
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        for (uint8_t i = 1; i <= width; i++, value >>= 8) {
            eeprom_put(oldest + i, value);
        }
        eeprom_put(oldest, turn);
    }
}
