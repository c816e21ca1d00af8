/* Which application gets a command, and what happens around it. start.S calls these in a loop. */
#include "kernel.h"

#define INS_SELECT 0xA4
#define SELECT_BY_NAME 0x04
#define OCCURRENCE_BITS 0x03

static uint8_t selected; /* by its AID. With none, commands go to the default application. */
static uint8_t resident; /* whose statics are in RAM */
static bool selecting;

static const struct header *header_of(uint8_t slot)
{
    struct extent code = code_of(slot);

    return (const struct header *)page_start(code.first + code.count) - 1;
}

/* The services check the stack against this fence, and so does the emulator. */
static void set_fence(uint16_t statics_size)
{
    uint16_t fence = (uint16_t)statics + statics_size;

    GPIOR1 = fence;
    GPIOR2 = fence >> 8;
}

static void drop_statics(void)
{
    resident = NO_EXTENSION;
    set_fence(0);
}

/* Gives the RAM of the statics to the loader. */
void application_evict(void)
{
    selected = resident = NO_EXTENSION;
    set_fence(PAGE_SIZE);
}

void application_start(uint8_t slot)
{
    const struct header *header = header_of(slot);

    if (slot != selected) {
        selected = NO_EXTENSION;
    }
    if (slot != resident) {
        resident = slot;
        set_fence(in_flash(header->statics_size));
        memset(statics, 0, in_flash(header->statics_size));
        for (uint16_t i = 0; i < in_flash(header->initial_size); i++) {
            statics[i] = load_byte(in_flash(header->initial_values) + i, TAG_CONSTANT);
        }
    }
    reserved.count = 0;
}

static bool is_named(const struct header *header)
{
    if (apdu.lc == 0 || in_flash(header->aid_length) != apdu.lc) {
        return false;
    }
    for (uint8_t i = 0; i < apdu.lc; i++) {
        if (in_flash(header->aid[i]) != apdu.data[i]) {
            return false;
        }
    }
    return true;
}

static bool is_select_by_name(void)
{
    return apdu.cla == 0 && apdu.ins == INS_SELECT && apdu.p1 == SELECT_BY_NAME &&
           (apdu.p2 & OCCURRENCE_BITS) == 0;
}

/* The application that the command is for. Sets `selecting` if the command names it. */
static uint8_t addressee(void)
{
    uint8_t found = selected;

    for (uint8_t slot = 0; slot < MAX_EXTENSIONS; slot++) {
        if (code_of(slot).count == 0) {
            continue;
        }
        if (is_select_by_name() && is_named(header_of(slot))) {
            selecting = true;
            return selected = slot;
        }
        if (found == NO_EXTENSION && in_flash(header_of(slot)->is_default)) {
            found = slot;
        }
    }
    return found;
}

/* Tells the four cases of a short APDU apart, and clears all that the command did not bring. */
static bool parse(uint16_t length)
{
    uint8_t p3 = apdu.lc, le = p3;
    bool has_le = length == 5;

    if (length == 4 || length == 5) {
        apdu.lc = 0;
    } else if (p3 > 0 && (length == 5u + p3 || length == 6u + p3)) {
        has_le = length == 6u + p3;
        le = apdu.data[p3];
    } else {
        return false;
    }
    apdu.le = !has_le ? 0 : le == 0 ? 256 : le;
    apdu.reply_length = 0;
    memset(&apdu.data[apdu.lc], 0, sizeof apdu.data - apdu.lc);
    return true;
}

static uint16_t refuse(uint16_t status)
{
    t1_answer(0, status);
    return 0;
}

static uint16_t run(uint16_t entry)
{
    ticks_left = in_flash(identity.time_limit);
    return entry;
}

void boot(void)
{
    selected = NO_EXTENSION;
    drop_statics();
    pages_recover();
    t1_start();
}

/* Answers the next command and gives 0, or gives the word address of the code that is to. */
uint16_t next_command(void)
{
    selecting = false;
    if (!parse(t1_receive())) {
        return refuse(SW_WRONG_LENGTH);
    }
    if (apdu.cla == MANAGE_CLA && apdu.ins == MANAGE_INS) {
        return manage() ? run(((const struct call *)apdu.data)->entry) : 0;
    }
    uint8_t slot = addressee();
    if (slot == NO_EXTENSION) {
        return refuse(apdu.ins == INS_SELECT ? SW_NOT_FOUND : SW_UNKNOWN_INSTRUCTION);
    }
    application_start(slot);
    uint16_t hook = selecting ? in_flash(header_of(slot)->select) : in_flash(header_of(slot)->process);
    if (hook == 0) {
        return refuse(selecting ? SW_DONE : SW_UNKNOWN_INSTRUCTION);
    }
    return run(hook);
}

static bool is_error(uint16_t status)
{
    uint8_t sw1 = status >> 8;

    return sw1 != 0x90 && (sw1 < 0x61 || sw1 > 0x63);
}

void finish_hook(uint16_t status)
{
    if (apdu.reply_length > sizeof apdu.data) {
        trap(TRAP_REPLY);
    }
    if (selecting && is_error(status)) {
        selected = NO_EXTENSION;
        drop_statics();
    }
    persistent_commit();
    t1_answer(apdu.reply_length, status);
}

/* The answer is the request itself, which now holds the result and the arrays as they were left. */
void finish_call(void)
{
    persistent_commit();
    apdu.data[0] = OUTCOME_DONE;
    channel_seal(apdu.lc);
    t1_answer(apdu.lc + MAC_SIZE, SW_DONE);
}

void finish_trap(void)
{
    if (selecting) {
        selected = NO_EXTENSION;
    }
    drop_statics();
    persistent_abort();
    t1_answer(0, SW_TRAPPED);
}
