/* Watches one command, instruction by instruction, and ends it at the first escape.
 *
 * It knows where each object lies and what each slot may hold, and keeps a stack of calls of its
 * own. It shares nothing with the checker. What the code may not rely on, it fills with garbage:
 * the free stack, and the registers and flags at each call between two parties.
 *
 * guard.py defines the numbers of the ABI: ENTRY_*, TAG_*, PAGE_SIZE and STICKY_SLOTS. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "api.h"
#include "guard.h"

enum { ZERO = 2, X = 26, Y = 28, Z = 30, REGISTER_COUNT = 32 };
enum { IO_START = 0x20, GPIOR1 = 0x4A, GPIOR2 = 0x4B, SPL = 0x5D, SPH = 0x5E, SREG = 0x5F };
enum { INTERRUPT_FLAG = 7, RETURN_SIZE = 2, HEADER_SIZE = 2, RAM_SIZE = 0x1100, RET = 0x9508 };
enum { HOST = 7 };            /* in place of an extension */
enum { LONGEST_CRITICAL = 8 }; /* instructions with interrupts off; the time limit is one */

#define REGISTERS(first, last) ((uint32_t)((2ull << (last)) - (1ull << (first))))
#define SCRATCH REGISTERS(0, 1)
#define KEPT REGISTERS(3, 17)
#define CHANGED_BY_ANY (SCRATCH | REGISTERS(18, 31))
#define CHANGED_BY_C (CHANGED_BY_ANY & ~REGISTERS(Y, Y + 1))

enum mode { LANDING, NATIVE, INTERPRETED, IN_KERNEL };

struct activation {
    enum mode mode;
    const struct routine *routine;
    uint8_t extension;
    bool is_function;
    bool has_crossed;                 /* it was called by the host or another extension */
    uint32_t sp, return_to;           /* its return address lies just above that */
    uint32_t object_count;            /* without its locals */
    uint32_t bytecode, bytecode_size; /* of the instruction that is being interpreted */
    uint32_t changes;                 /* the registers in which the kernel leaves nothing of use */
    uint8_t callers_registers[REGISTER_COUNT], given_registers[REGISTER_COUNT];
};

static struct guard *guard;
static const uint8_t *flash;
static uint8_t *data, *flags;

static struct activation calls[RAM_SIZE / RETURN_SIZE], *top;
static uint32_t last_opcode, lowest_sp, critical_steps;
static bool has_new_stores;
static struct cell {
    bool is_written, is_return_address;
    uint8_t saved_register, saved_value;
} cells[RAM_SIZE];

static void end(enum ending ending, uint32_t detail)
{
    if (guard->ending == RUNNING) {
        guard->ending = ending;
        guard->detail = detail;
    }
}

static void reveal(uint32_t value)
{
    guard->digest = (guard->digest ^ value) * 0x100000001B3 + 1;
}

static uint32_t word_at(const uint8_t *memory, uint32_t address)
{
    return memory[address] | memory[address + 1] << 8;
}

static uint32_t stack_pointer(void)
{
    return word_at(data, SPL);
}

static bool is_own_code(uint32_t address)
{
    uint8_t number = guard->routine_at[address & 0xFFFF];

    return number != 0 && guard->routines[number].extension == top->extension;
}

/* Garbage */

static uint8_t garbage(void)
{
    if (guard->garbage == 0 || guard->garbage == 0xFF) {
        return guard->garbage;
    }
    guard->garbage = guard->garbage * 1664525u + 1013904223u;
    return guard->garbage >> 24;
}

static void spoil(uint32_t registers)
{
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (registers >> number & 1) {
            data[number] = garbage();
        }
    }
    for (int flag = 0; flag < INTERRUPT_FLAG; flag++) {
        flags[flag] = garbage() & 1;
    }
}

/* An interrupt may come now. It needs room, and overwrites whatever has been popped. */
static void allow_interrupt(void)
{
    uint32_t sp = stack_pointer();

    if (sp + 1 < guard->fence + guard->interrupt_stack) {
        end(STACK_OVERFLOW, sp);
    } else if (sp > top->sp) {
        end(RETURN_ADDRESS, sp);
    } else {
        while (lowest_sp < sp) {
            data[++lowest_sp] = garbage();
            cells[lowest_sp] = (struct cell){0};
        }
        lowest_sp = sp;
    }
}

/* Objects */

static enum memory memory_of(uint8_t tag)
{
    return tag < RAM ? tag : RAM;
}

static uint8_t *contents(enum memory memory)
{
    return memory == RAM ? data : memory == FLASH ? (uint8_t *)flash : guard->persistent;
}

/* The one that has all of these bytes. An empty run may lie at its end. */
static struct object *object_at(enum memory memory, uint32_t start, uint32_t size)
{
    for (uint32_t i = guard->object_count; i-- > 0;) {
        struct object *object = &guard->objects[i];

        if (object->memory == memory && object->start <= start &&
            start + size <= object->start + object->size) {
            return object;
        }
    }
    return NULL;
}

static bool is_free_stack(uint32_t address)
{
    return guard->fence <= address && address <= stack_pointer();
}

static bool is_return_address(uint32_t address)
{
    return address < guard->ram_end && cells[address].is_return_address;
}

static void note_store(uint32_t address)
{
    cells[address].is_written = has_new_stores = true;
}

/* `stored` is null for a load. */
static void reach(enum memory memory, uint32_t address, const uint8_t *stored, enum ending stray)
{
    const struct object *object = object_at(memory, address, 1);

    if (memory == RAM && is_free_stack(address)) {
        end(DEAD_FRAME, address);
    } else if (memory == RAM && stored && is_return_address(address)) {
        end(RETURN_ADDRESS, address);
    } else if (!object || !((stored ? object->writers : object->readers) >> top->extension & 1) ||
               (object->is_gap && !(stored && *stored == 0))) {
        end(stray, address);
    } else {
        guard->has_left_member |= object->bytes[address - object->start] == BETWEEN_MEMBERS;
        if (stored && memory == RAM) {
            note_store(address);
        } else if (stored) {
            guard->persistent[address] = *stored;
            has_new_stores = true;
        }
        if (stored && object->life < TAG_FRAME) {
            reveal(address << 8 | *stored);
        }
    }
}

/* References, code and instances */

static bool has_records(const struct object *object, uint32_t base, uint32_t limit,
                        const struct type *type)
{
    for (uint32_t at = base; at < limit; at++) {
        uint8_t byte = object->bytes[at - object->start];
        uint8_t wanted = type->record[(at - base) % type->record_size];

        if ((byte == BETWEEN_MEMBERS ? DATA : byte) != wanted) {
            return false;
        }
    }
    return (limit - base) % type->record_size == 0;
}

/* Gives its target, unless it is null. */
static struct object *check_reference(const struct type *type, const uint8_t *value, uint32_t life,
                                      uint32_t place)
{
    uint32_t base = word_at(value, 2), limit = word_at(value, 4), tag = value[6];
    int16_t offset = word_at(value, 0) - base;
    enum memory memory = memory_of(tag);
    struct object *target = base <= limit ? object_at(memory, base, limit - base) : NULL;

    if (base == 0 && limit == 0) {
        return NULL;
    }
    if (target ? target->life > life : memory == RAM && is_free_stack(base)) {
        end(DANGLING_REFERENCE, place);
    } else if (!target || (target->is_gap && base < limit) || !(type->memories >> memory & 1) ||
               (base < limit && tag < TAG_FRAME && tag < target->life) ||
               offset % (int32_t)type->record_size != 0 ||
               !has_records(target, base, limit, type)) {
        end(FORGED_REFERENCE, place);
    }
    return target;
}

static struct object *check_value(const struct type *type, const uint8_t *value, uint32_t life,
                                  uint32_t place)
{
    bool is_instance = type->size > 2;

    if (type->record_size) {
        return check_reference(type, value, life, place);
    }
    if (is_instance ? value[3] == 0 : word_at(value, 0) == 0) {
        return NULL;
    }
    for (uint32_t i = 0; i < type->value_count; i++) {
        if (memcmp(value, &type->values[i * type->size], type->size) == 0) {
            if (is_instance && value[4] > life) {
                end(DANGLING_REFERENCE, place);
            }
            return NULL;
        }
    }
    end(FORGED_REFERENCE, place);
    return NULL;
}

static bool is_written(uint32_t address, uint32_t size)
{
    while (size > 0 && !cells[address + size - 1].is_written) {
        size--;
    }
    return size > 0;
}

/* A slot is stored a byte at a time, but never across the start or the end of a function. */
static void check_slots(void)
{
    for (uint32_t i = 0; has_new_stores && i < guard->object_count; i++) {
        const struct object *object = &guard->objects[i];

        for (uint32_t offset = 0; object->writers && offset < object->size; offset++) {
            uint8_t byte = object->bytes[offset];
            uint32_t at = object->start + offset;

            if (byte != DATA && byte < BETWEEN_MEMBERS &&
                (object->life < TAG_FRAME || is_written(at, guard->types[byte].size))) {
                check_value(&guard->types[byte], &contents(object->memory)[at], object->life, at);
            }
        }
    }
    has_new_stores = false;
}

/* Shows an argument or a result to another party, and gives the registers that it takes. */
static uint32_t hand_over(const struct value *value, uint8_t giver, uint8_t receiver)
{
    uint8_t bytes[sizeof value->places];
    uint32_t registers = 0;

    for (int i = 0; i < value->size; i++) {
        uint8_t place = value->places[i];
        uint32_t on_stack = top->sp + RETURN_SIZE + 1 + place - REGISTER_COUNT;

        bytes[i] = data[place < REGISTER_COUNT ? place : on_stack];
        registers |= place < REGISTER_COUNT ? 1u << place : 0;
        reveal(bytes[i]);
    }
    struct object *target =
        value->type == DATA ? NULL : check_value(&guard->types[value->type], bytes, UINT32_MAX, 0);
    if (target && word_at(bytes, 2) < word_at(bytes, 4)) {
        if (!(target->readers >> giver & 1)) {
            end(FORGED_REFERENCE, target->start);
        }
        target->readers |= 1 << receiver;
        target->writers |= (target->writers >> giver & 1) << receiver;
    }
    return registers;
}

/* The kernel's services, which believe their arguments */

static void transfer(uint32_t target, uint32_t count, uint8_t tag, const uint8_t *bytes)
{
    for (uint32_t i = 0; tag != TAG_CONSTANT && i < count; i++) { /* the kernel traps at those */
        reach(memory_of(tag), (target + i) & 0xFFFF, &bytes[i], STRAY_SERVICE);
    }
}

/* The routine that stores a counted instance has the kernel copy it from there. */
static bool is_pushed_by_helper(uint32_t address)
{
    return !top[-1].is_function && top->sp + RETURN_SIZE < address && address <= top[-1].sp;
}

static uint8_t *fetch(uint32_t source, uint32_t count, uint8_t tag)
{
    static uint8_t bytes[0x10000];

    for (uint32_t i = 0; i < count && guard->ending == RUNNING; i++) {
        if (!(tag >= RAM && is_pushed_by_helper(source + i))) {
            reach(memory_of(tag), (source + i) & 0xFFFF, NULL, STRAY_SERVICE);
        }
        bytes[i] = contents(memory_of(tag))[(source + i) & 0xFFFF];
    }
    return bytes;
}

static void fill(uint32_t target, uint32_t count, uint8_t tag, uint8_t byte)
{
    transfer(target, count, tag, memset(fetch(0, 0, 0), byte, count));
}

static void reach_cell(uint32_t cell, uint8_t width)
{
    const struct object *object = object_at(EEPROM, cell, 1);

    if (!object || !(object->writers >> top->extension & 1) || object->cell_width != width ||
        (cell - object->start) % ((1 + STICKY_SLOTS) * (1 + width)) != 0) {
        end(STRAY_SERVICE, cell);
    }
}

static void reach_pages(uint8_t first, uint8_t count)
{
    const struct object *object = object_at(PERSISTENT, first * PAGE_SIZE, count * PAGE_SIZE);

    if (count > 0 && !(object && object->is_paged && object->writers >> top->extension & 1)) {
        end(STRAY_SERVICE, first * PAGE_SIZE);
    }
}

/* Gives the registers that it may change, its result aside. */
static uint32_t serve(uint32_t entry)
{
    uint32_t first = word_at(data, 24), count = word_at(data, 22), z = word_at(data, Z);
    const uint8_t *sent;

    switch (entry) {
    case ENTRY_LOAD:
        fetch(z, 1, data[25]);
        return SCRATCH;
    case ENTRY_STORE:
        transfer(z, 1, data[25], &data[24]);
        return SCRATCH | REGISTERS(24, 24);
    case ENTRY_READ_1:
    case ENTRY_READ_2:
    case ENTRY_READ_4:
        fetch(first, entry == ENTRY_READ_1 ? 1 : entry == ENTRY_READ_2 ? 2 : 4, TAG_PERSISTENT);
        return SCRATCH | REGISTERS(Z, Z + 1);
    case ENTRY_MOVE:
        transfer(first, count, data[20], fetch(word_at(data, 18), data[20] ? count : 0, data[16]));
        return CHANGED_BY_C;
    case ENTRY_FILL:
    case ENTRY_RANDOM: /* whose bytes are no slot's value, like these */
        fill(first, count, data[20], entry == ENTRY_FILL ? data[18] : 0xA5);
        return CHANGED_BY_C;
    case ENTRY_DEBUG:
        sent = fetch(first, count, data[20]);
        for (uint32_t i = 0; i < count; i++) {
            reveal(sent[i]);
        }
        return CHANGED_BY_C;
    case ENTRY_STICKY_GET:
        reach_cell(first, data[22]);
        return CHANGED_BY_C & ~REGISTERS(22, 25);
    case ENTRY_STICKY_SET:
        reach_cell(first, data[22]);
        for (int i = 0; i < data[22] && i < 4; i++) {
            reveal(data[18 + i]);
        }
        return CHANGED_BY_C;
    case ENTRY_TAKE:
    case ENTRY_RELEASE:
    case ENTRY_TAKEN:
        reach_pages(data[24], data[22]);
        return entry == ENTRY_RELEASE ? CHANGED_BY_C : CHANGED_BY_C & ~REGISTERS(22, 25);
    case ENTRY_FREE_PAGES:
        return CHANGED_BY_C & ~REGISTERS(22, 25);
    case ENTRY_REVOKED:
        return 0;
    default:
        end(STRAY_JUMP, guard->entry_table + 4 * entry);
        return 0;
    }
}

/* Calls and returns */

static void mark_return_address(bool is_one)
{
    cells[top->sp + 1].is_return_address = cells[top->sp + 2].is_return_address = is_one;
}

static void begin_call(void)
{
    uint32_t sp = stack_pointer();

    if (sp + 1 < guard->fence || sp + RETURN_SIZE > top->sp) {
        end(STACK_OVERFLOW, sp);
        return;
    }
    top[1] = (struct activation){
        LANDING, top->routine, top->extension, .sp = sp, .object_count = guard->object_count,
        .return_to = 2 * (data[sp + 1] << 8 | data[sp + 2])
    };
    top++;
    mark_return_address(true);
}

static void enter_kernel(uint32_t pc)
{
    uint32_t entry = pc == guard->load_any    ? ENTRY_LOAD
                     : pc == guard->store_any ? ENTRY_STORE
                                              : (pc - guard->entry_table) / 4;

    if (entry == ENTRY_INTERPRET && is_own_code(top->return_to)) {
        mark_return_address(false);
        top--;
        top->mode = INTERPRETED;
        top->bytecode = top[1].return_to;
        top->bytecode_size = HEADER_SIZE;
    } else if (entry <= ENTRY_FREE_PAGES && !(top->routine->services >> entry & 1)) {
        end(REFUSED_CALL, pc);
    } else {
        top->mode = IN_KERNEL;
        top->changes = serve(entry);
    }
}

/* The callee gets its arguments and garbage. The caller gets its own registers back later. */
static void cross(const struct routine *callee, uint8_t caller)
{
    uint32_t arguments = 1 << ZERO;

    if (caller != HOST && !callee->is_offered) {
        end(REFUSED_CALL, guard->pc);
    }
    for (uint32_t i = 0; i < callee->parameter_count; i++) {
        arguments |= hand_over(&callee->parameters[i], caller, callee->extension);
    }
    top->has_crossed = true;
    memcpy(top->callers_registers, data, REGISTER_COUNT);
    spoil(~arguments);
    memcpy(top->given_registers, data, REGISTER_COUNT);
}

static void enter_routine(const struct routine *routine)
{
    uint8_t caller = top->extension;

    *top = (struct activation){
        NATIVE, routine, routine->extension, routine->is_function,
        .sp = top->sp, .return_to = top->return_to, .object_count = top->object_count
    };
    if (routine->is_function) {
        check_slots();
    }
    if (routine->extension != caller) {
        cross(routine, caller);
    }
    for (uint32_t i = 0; i < routine->local_count; i++) {
        struct object *local = &guard->objects[guard->object_count++];

        *local = routine->locals[i];
        local->start = top->sp + 1 - local->start;
        local->life = TAG_FRAME + (top - calls);
    }
}

static void land(uint32_t pc)
{
    const struct routine *routine = &guard->routines[guard->routine_at[pc]];
    bool is_interpreters = pc == guard->load_any || pc == guard->store_any;

    if (is_interpreters ? top[-1].mode == INTERPRETED
                        : pc >= guard->entry_table && (pc - guard->entry_table) % 4 == 0) {
        enter_kernel(pc);
    } else if (guard->marks[pc] & ENTRY) {
        enter_routine(routine);
    } else if (is_own_code(pc)) {
        top->mode = NATIVE;
    } else if (!(guard->marks[pc] & METHOD_SLOT)) {
        end(STRAY_JUMP, pc);
    }
}

static void cross_back(uint8_t caller)
{
    uint32_t results = hand_over(&top->routine->result, top->extension, caller);

    for (int number = 0; caller != HOST && number < REGISTER_COUNT; number++) {
        if (KEPT >> number & 1) {
            if (data[number] != top->given_registers[number]) {
                end(SAVED_REGISTER, number);
            }
            data[number] = top->callers_registers[number];
        }
    }
    spoil(CHANGED_BY_ANY & ~results);
}

static void end_call(uint32_t pc)
{
    if (pc != top->return_to || stack_pointer() != top->sp + RETURN_SIZE) {
        end(STRAY_JUMP, pc);
        return;
    }
    if (top->is_function) {
        check_slots();
    }
    guard->object_count = top->object_count;
    mark_return_address(false);
    if (top->mode == IN_KERNEL) {
        spoil(top->changes);
    } else if (top->has_crossed) {
        cross_back(top[-1].extension);
    }
    if (--top == calls) {
        end(RETURNED, 0);
    }
}

static bool is_in_interpreter(uint32_t pc)
{
    return guard->interpreter <= pc && pc < guard->interpreter_end;
}

/* The kernel's calls of itself, and the interpreter's, are not followed. */
static void follow_last_instruction(uint32_t pc)
{
    enum opcode_class class = guard->opcode_classes[last_opcode];
    bool has_left_interpreter = top->mode == INTERPRETED && !is_in_interpreter(pc);

    if (class == OP_RETURN) {
        if (top->mode == NATIVE || has_left_interpreter || stack_pointer() > top->sp) {
            end_call(pc);
        }
    } else if (class == OP_CALL || class == OP_RCALL || class == OP_ICALL || class == OP_IJMP) {
        if (has_left_interpreter || (top->mode == NATIVE && class != OP_IJMP)) {
            begin_call();
        }
    }
}

/* Instructions */

/* A helper works in the frame of the function that has called it. */
static bool is_in_frame(uint32_t address)
{
    const struct activation *owner = top;

    while (!owner->is_function && owner > calls + 1) {
        owner--;
    }
    return stack_pointer() < address &&
           address <= owner->sp + RETURN_SIZE + owner->routine->stacked;
}

/* Spills lie outside every object, so they are reached from the frame pointer or not at all.
 * Bytecode loads the arguments beyond its frame by their addresses. */
static void access(uint32_t opcode, uint32_t address, bool is_from_frame_pointer)
{
    const uint8_t *stored = opcode & 0x0200 ? &data[opcode >> 4 & 31] : NULL;

    address &= 0xFFFF;
    is_from_frame_pointer |= top->mode == INTERPRETED && !stored &&
                             address > top->sp + RETURN_SIZE && !object_at(RAM, address, 1);
    if (!is_from_frame_pointer || !is_in_frame(address)) {
        reach(RAM, address, stored, STRAY_ACCESS);
    } else if (stored && is_return_address(address)) {
        end(RETURN_ADDRESS, address);
    } else if (stored) {
        note_store(address);
    }
}

static void access_displaced(uint32_t opcode)
{
    uint32_t displacement = (opcode & 7) | (opcode >> 7 & 0x18) | (opcode >> 8 & 0x20);
    uint32_t pointer = opcode & 8 ? Y : Z;

    access(opcode, word_at(data, pointer) + displacement,
           top->mode == INTERPRETED ? displacement > 0 : pointer == Y);
}

static void access_through(uint32_t opcode, uint32_t pointer)
{
    bool decrements = (opcode & 3) == 2;

    access(opcode, word_at(data, pointer) - decrements, pointer == Y && top->mode == NATIVE);
}

static void load_from_flash(uint32_t pc, uint32_t address)
{
    if (pc == guard->fetch) {
        guard->pc = top->bytecode = address;
        top->bytecode_size = guard->bytecode_sizes[address];
        reveal(address);
        if (top->bytecode_size == 0 || !is_own_code(address)) {
            end(STRAY_JUMP, address);
        }
    } else if (top->mode != INTERPRETED || address - top->bytecode >= top->bytecode_size) {
        reach(FLASH, address, NULL, STRAY_ACCESS);
    }
}

static void push(uint8_t number)
{
    uint32_t sp = stack_pointer();

    if (sp < guard->fence || sp > top->sp) {
        end(STACK_OVERFLOW, sp);
    } else if (top->mode == NATIVE) {
        cells[sp].saved_register = number;
        cells[sp].saved_value = data[number];
    }
}

/* r0 saves nothing: it makes room for a small frame, and drops arguments. */
static void pop(uint8_t number)
{
    uint32_t at = stack_pointer() + 1;

    if (at > top->sp) {
        end(RETURN_ADDRESS, at);
    } else if (top->mode == NATIVE && number != 0 && cells[at].saved_register == number &&
               cells[at].saved_value != data[at]) {
        end(SAVED_REGISTER, number);
    }
}

static void use_port(uint32_t opcode, bool writes)
{
    uint32_t port = IO_START + ((opcode & 0x0F) | (opcode >> 5 & 0x30));
    bool is_stack_pointer = port == SPL || port == SPH, is_fence = port == GPIOR1 || port == GPIOR2;

    if (port != SREG && !(writes ? is_stack_pointer && !flags[INTERRUPT_FLAG]
                                 : is_stack_pointer || is_fence)) {
        end(PRIVILEGE, port);
    }
}

static void check_instruction(uint32_t pc, uint32_t opcode)
{
    switch (guard->opcode_classes[opcode]) {
    case OP_DIRECT:    access(opcode, word_at(flash, pc + 2), false); break;
    case OP_DISPLACED: access_displaced(opcode); break;
    case OP_THROUGH_X: access_through(opcode, X); break;
    case OP_THROUGH_Y: access_through(opcode, Y); break;
    case OP_THROUGH_Z: access_through(opcode, Z); break;
    case OP_PUSH:      push(opcode >> 4 & 31); break;
    case OP_POP:       pop(opcode >> 4 & 31); break;
    case OP_IN:        use_port(opcode, false); break;
    case OP_OUT:       use_port(opcode, true); break;
    case OP_LPM:       load_from_flash(pc, word_at(data, Z)); break;
    case OP_CONTROL: /* all but sei and cli */
        if ((opcode & 0xFF7F) != 0x9478) {
            end(PRIVILEGE, opcode);
        }
        break;
    case OP_RETURN:
        if (opcode != RET) {
            end(PRIVILEGE, opcode);
        }
        break;
    case OP_INVALID:
    case OP_BREAK:
    case OP_SPM:
    case OP_IO_BIT:
    case OP_IO_SKIP:
        end(PRIVILEGE, opcode);
    }
}

static void check_native(uint32_t pc)
{
    if (!(guard->marks[pc] & INSTRUCTION) || !is_own_code(pc)) {
        end(STRAY_JUMP, pc);
    } else if (data[ZERO] != 0) {
        end(SAVED_REGISTER, ZERO);
    }
    critical_steps = flags[INTERRUPT_FLAG] ? 0 : critical_steps + 1;
    if (critical_steps > LONGEST_CRITICAL) {
        end(PRIVILEGE, SREG);
    }
    guard->pc = pc;
    reveal(pc);
}

/* The arguments and the return address are in place. */
static void start(void)
{
    memset(cells, 0, guard->ram_end * sizeof *cells);
    *(top = calls) = (struct activation){NATIVE, .extension = HOST, .sp = guard->ram_end - 1};
    begin_call();
    last_opcode = critical_steps = 0;
    lowest_sp = guard->fence - 1;
    has_new_stores = false;
    flags[INTERRUPT_FLAG] = 1;
}

void begin_command(struct guard *watched)
{
    guard = watched;
    guard->ending = RUNNING;
    guard->digest = guard->has_left_member = 0;
    top = NULL;
}

bool step(void *context, uint32_t pc, const uint8_t *code, uint8_t *ram, uint8_t *status)
{
    uint32_t opcode = word_at(code, pc);

    flash = code, data = ram, flags = status;
    if (!top) {
        start();
    }
    follow_last_instruction(pc);
    /* The instruction after the one that allows interrupts still runs before any. */
    if (guard->ending == RUNNING && flags[INTERRUPT_FLAG] &&
        !(top->mode == IN_KERNEL && guard->opcode_classes[opcode] == OP_OUT)) {
        allow_interrupt();
    }
    if (pc == guard->trap || pc == guard->entry_table + 4 * ENTRY_TRAP) {
        reveal(data[24]);
        end(TRAPPED, data[24]);
    }
    if (guard->ending == RUNNING && top->mode == LANDING) {
        land(pc);
    }
    if (guard->ending == RUNNING && top->mode == NATIVE) {
        check_native(pc);
    }
    if (guard->ending == RUNNING && (top->mode == NATIVE || top->mode == INTERPRETED)) {
        check_instruction(pc, opcode);
    }
    if (--guard->steps_left == 0) {
        end(TIMED_OUT, 0);
    }
    last_opcode = opcode;
    return guard->ending == RUNNING;
}
