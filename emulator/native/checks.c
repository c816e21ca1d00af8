/* Looks at an instruction before simavr runs it, for all that simavr would let pass.
 * Encodings are those of the AVR Instruction Set Manual. */
#include "machine.h"

/* Those from DISPLACED on are one word long and go straight on. */
enum class {
    PLAIN, JUMP, IO, INVALID, BREAK, SPM, LPM, PUSH, CALL, POP, RETURN, OUT_SPL,
    DIRECT, DISPLACED, THROUGH_X, THROUGH_Y, THROUGH_Z
};

enum { X = 26, Y = 28, Z = 30 };

#define LONGEST_STRETCH 64

/* The first row that matches holds. What matches none is INVALID. */
static const struct {
    uint16_t mask, bits;
    enum class class;
} patterns[] = {
    {0xFFFF, 0x0000, PLAIN},     /* nop */
    {0xFF00, 0x0000, INVALID},
    {0xFC00, 0x1000, JUMP},      /* cpse */
    {0x8000, 0x0000, PLAIN},     /* arithmetic on two registers or an immediate */
    {0xD000, 0x8000, DISPLACED}, /* ldd, std */
    {0xFC0F, 0x9000, DIRECT},    /* lds, sts */
    {0xFC0F, 0x9001, THROUGH_Z},
    {0xFC0F, 0x9002, THROUGH_Z},
    {0xFE0E, 0x9004, LPM},
    {0xFC0F, 0x9009, THROUGH_Y},
    {0xFC0F, 0x900A, THROUGH_Y},
    {0xFE0F, 0x900F, POP},
    {0xFE0F, 0x920F, PUSH},
    {0xFC0C, 0x900C, THROUGH_X},
    {0xFE0F, 0x9404, INVALID},
    {0xFE08, 0x9400, PLAIN},     /* com, neg, swap, inc, asr, lsr, ror */
    {0xFF0F, 0x9408, IO},        /* bset, bclr */
    {0xFFEF, 0x9508, RETURN},
    {0xFFFF, 0x9588, IO},        /* sleep */
    {0xFFFF, 0x9598, BREAK},
    {0xFFFF, 0x95A8, IO},        /* wdr */
    {0xFFFF, 0x95C8, LPM},
    {0xFFFF, 0x95E8, SPM},
    {0xFFFF, 0x9409, JUMP},      /* ijmp */
    {0xFFFF, 0x9509, CALL},      /* icall */
    {0xFE0F, 0x940A, PLAIN},     /* dec */
    {0xFFFF, 0x940C, JUMP},      /* jmp */
    {0xFFFF, 0x940E, CALL},
    {0xFE00, 0x9600, PLAIN},     /* adiw, sbiw */
    {0xFC00, 0x9800, IO},        /* cbi, sbic, sbi, sbis */
    {0xFC00, 0x9C00, PLAIN},     /* mul */
    {0xFE0F, 0xBE0D, OUT_SPL},
    {0xF000, 0xB000, IO},        /* in, out */
    {0xF000, 0xD000, CALL},      /* rcall */
    {0xF808, 0xF808, INVALID},   /* erased flash is one of these */
    {0xF000, 0xE000, PLAIN},     /* ldi */
    {0xFC00, 0xF800, PLAIN},     /* bld, bst */
    {0xC000, 0xC000, JUMP},      /* rjmp, branches, sbrc, sbrs */
};

static uint8_t opcode_class[65536];

void classify_opcodes(void)
{
    static bool done;

    for (uint32_t opcode = 0; opcode < 65536 && !done; opcode++) {
        opcode_class[opcode] = INVALID;
        for (size_t row = 0; row < sizeof patterns / sizeof *patterns; row++) {
            if ((opcode & patterns[row].mask) == patterns[row].bits) {
                opcode_class[opcode] = patterns[row].class;
                break;
            }
        }
    }
    done = true;
}

/* How many instructions from pc on can run with a look at the first alone: all go straight on,
 * and but for the first they touch only registers. Each takes a cycle or more, so the count is
 * also a budget of cycles that cannot carry simavr beyond them. */
uint8_t measure_stretch(const struct chip *chip, uint32_t pc)
{
    enum class first = opcode_class[flash_word(chip, pc)];
    uint8_t count = 1;

    if (first != PLAIN && first < DISPLACED) {
        return 1;
    }
    while (count < LONGEST_STRETCH && (pc + 2 * count) % PAGE_SIZE != 0) {
        enum class next = opcode_class[flash_word(chip, pc + 2 * count)];
        if (next != PLAIN) {
            return count + (next == JUMP);
        }
        count++;
    }
    return count;
}

static bool is_guarded(const struct chip *chip)
{
    return chip->guarded && chip->pc < ROM_START;
}

static bool within(struct window window, uint32_t address)
{
    return window.start <= address && address < window.end;
}

/* Guarded code has its windows, and the stack that it has built since the stopwatch started. */
static bool may_touch(const struct chip *chip, uint32_t address)
{
    for (size_t i = 0; i < sizeof chip->data_windows / sizeof *chip->data_windows; i++) {
        if (within(chip->data_windows[i], address)) {
            return true;
        }
    }
    return data_word(chip, SPL) < address && address <= chip->machine->stopwatch_stack;
}

static void check_data(struct chip *chip, uint32_t address)
{
    address &= 0xFFFF;
    if (address >= RAM_END) {
        stop_at(chip, STOP_RAM, address);
    } else if (is_guarded(chip) && !may_touch(chip, address)) {
        stop_at(chip, STOP_GUARD, address);
    }
}

static void check_indirect(struct chip *chip, uint32_t opcode, uint32_t pointer)
{
    bool decrements = (opcode & 3) == 2;

    check_data(chip, data_word(chip, pointer) - decrements);
}

static void check_displaced(struct chip *chip, uint32_t opcode)
{
    uint32_t displacement = (opcode & 7) | (opcode >> 7 & 0x18) | (opcode >> 8 & 0x20);

    check_data(chip, data_word(chip, opcode & 8 ? Y : Z) + displacement);
}

static void check_lpm(struct chip *chip)
{
    uint32_t address = data_word(chip, Z);

    if (chip->machine->memories.rww_busy && address < NRWW_START) {
        stop_at(chip, STOP_BUSY_FLASH, address);
    } else if (is_guarded(chip) && !within(chip->flash_window, address)) {
        stop_at(chip, STOP_GUARD, address);
    }
}

/* The stack is about to reach down to the byte at lowest. */
static void check_stack(struct chip *chip, int32_t lowest)
{
    if (lowest > RAM_END) {
        stop_at(chip, STOP_RAM, lowest);
    } else if (lowest < (int32_t)chip->machine->fence) {
        stop_at(chip, STOP_STACK, lowest & 0xFFFF);
    } else if ((uint32_t)lowest < chip->lowest_stack) {
        chip->lowest_stack = lowest;
    }
}

static void check_push(struct chip *chip, int32_t count)
{
    int32_t sp = data_word(chip, SPL);

    if (sp >= RAM_END) {
        stop_at(chip, STOP_RAM, sp);
    }
    check_stack(chip, sp + 1 - count);
}

/* Returns whether simavr is to run the instruction. */
bool check_instruction(struct chip *chip, uint32_t opcode)
{
    switch (opcode_class[opcode]) {
    case PLAIN:     return true;
    case INVALID:   stop_at(chip, STOP_OPCODE, opcode); break;
    case BREAK:     stop_at(chip, STOP_BREAK, 0); break;
    case SPM:       store_program_memory(chip); return false;
    case LPM:       check_lpm(chip); break;
    case PUSH:      check_push(chip, 1); break;
    case CALL:      check_push(chip, 2); break;
    case POP:       check_data(chip, data_word(chip, SPL) + 1); break;
    case RETURN:    check_data(chip, data_word(chip, SPL) + 2); break;
    case DIRECT:    check_data(chip, flash_word(chip, chip->pc + 2)); break;
    case DISPLACED: check_displaced(chip, opcode); break;
    case THROUGH_X: check_indirect(chip, opcode, X); break;
    case THROUGH_Y: check_indirect(chip, opcode, Y); break;
    case THROUGH_Z: check_indirect(chip, opcode, Z); break;
    case OUT_SPL:
        check_stack(chip, (chip->data[SPH] << 8 | chip->data[opcode >> 4 & 31]) + 1);
        break;
    }
    return chip->stop == STOP_NONE;
}
