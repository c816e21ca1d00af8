/* The requests of the key holder. */
#include "kernel.h"

struct status {
    uint8_t outcome;
    uint16_t version, apdu_data, statics;
    uint8_t time_limit;
    struct extent directory[MAX_EXTENSIONS];
    uint32_t generation;
};

struct read {
    uint8_t request, tag;
    uint16_t address;
    uint8_t count;
};

static void answer_bytes(uint16_t address, uint8_t tag, uint8_t count)
{
    for (uint8_t i = 0; i < count; i++) {
        apdu.data[1 + i] = load_byte(address + i, tag);
    }
}

static uint8_t answer_status(void)
{
    struct status *status = (struct status *)apdu.data;

    status->version = VERSION;
    status->apdu_data = (uint16_t)apdu.data;
    status->statics = (uint16_t)statics;
    status->time_limit = in_flash(identity.time_limit);
    for (uint8_t slot = 0; slot < MAX_EXTENSIONS; slot++) {
        status->directory[slot] = code_of(slot);
    }
    status->generation = in_flash(root()->generation);
    return sizeof *status;
}

static bool may_read(const struct read *read)
{
    uint16_t start = read->tag < TAG_STATIC ? PAGE_SIZE : (uint16_t)statics;
    uint16_t end = read->tag < TAG_STATIC ? ROM_START : RAM_END;

    return read->count < MAX_MESSAGE && start <= read->address &&
           read->address <= end - read->count;
}

/* Carries out a request other than CALL. Gives the length of the answer. */
static uint8_t serve_request(void)
{
    uint8_t outcome = OUTCOME_DONE, length = 1;
    const struct read *read = (const struct read *)apdu.data;

    switch (apdu.data[0]) {
    case REQUEST_STATUS:
        length = answer_status();
        break;
    case REQUEST_READ:
        if (apdu.lc == sizeof *read && may_read(read)) {
            length += read->count;
            answer_bytes(read->address, read->tag, read->count);
        } else {
            outcome = OUTCOME_MALFORMED;
        }
        break;
    case REQUEST_LAST_TRAP:
        length += sizeof last_trap;
        memcpy(&apdu.data[1], &last_trap, sizeof last_trap);
        break;
    case REQUEST_BEGIN_LOAD:   outcome = begin_load(); break;
    case REQUEST_WRITE:        outcome = write_code(); break;
    case REQUEST_WRITE_STICKY: outcome = write_sticky(); break;
    case REQUEST_COMMIT_LOAD:  outcome = commit_load(); break;
    case REQUEST_DELETE:       outcome = delete_extension(); break;
    default:                   outcome = OUTCOME_MALFORMED;
    }
    apdu.data[0] = outcome;
    return length;
}

static bool is_call(const struct call *call)
{
    return call->request == REQUEST_CALL && apdu.lc >= sizeof *call + call->stack_size &&
           call->slot < MAX_EXTENSIONS &&
           contains(code_of(call->slot), call->entry / (PAGE_SIZE / 2));
}

/* Answers a management APDU, unless it is a call: then gives true, with the callee ready to run. */
bool manage(void)
{
    const struct call *call = (const struct call *)apdu.data;

    if (apdu.p1 == PHASE_OPEN && apdu.lc == CHALLENGE_SIZE) {
        reserved.count = 0;
        channel_open();
        t1_answer(CHALLENGE_SIZE, SW_DONE);
    } else if (apdu.p1 != PHASE_MESSAGE || apdu.p2 != 0 || !channel_unseal()) {
        t1_answer(0, SW_DENIED);
    } else if (is_call(call)) {
        application_start(call->slot);
        return true;
    } else {
        uint8_t length = serve_request();

        channel_seal(length);
        t1_answer(length + MAC_SIZE, SW_DONE);
    }
    return false;
}
