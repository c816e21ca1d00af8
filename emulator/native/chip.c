/* Power, interrupts, the stopwatch and the loop that drives simavr. */
#include <stdlib.h>
#include <string.h>

#include "machine.h"

#include <simavr/sim_core.h>

enum { BOOTRST = 0x01, IVCE = 0x01, IVSEL = 0x02 };
#define INTERRUPT_ENTRY_CYCLES 5 /* simavr charges none */

void stop_at(struct chip *chip, enum stop stop, uint32_t detail)
{
    if (chip->stop == STOP_NONE) {
        chip->stop = stop;
        chip->stop_detail = detail;
    }
}

uint8_t garbage(struct chip *chip)
{
    chip->noise = chip->noise * 1664525u + 1013904223u;
    return chip->noise >> 24;
}

uint32_t boot_start(const struct chip *chip)
{
    uint32_t bootsz = (chip->high_fuse >> 1) & 3;
    return FLASH_SIZE - (8192 >> bootsz);
}

/* Replaces simavr's model of a register. A null handler leaves that side a plain byte. */
void hook(struct chip *chip, uint32_t address, avr_io_read_t read, avr_io_write_t write)
{
    avr_t *avr = chip->machine->avr;
    uint32_t io = AVR_DATA_TO_IO(address);

    avr->io[io].r.c = read;
    avr->io[io].w.c = write;
    avr->io[io].r.param = avr->io[io].w.param = chip;
}

/* A program runs the stopwatch by writing 1 to GPIOR0, and halts it with 0. */
static void write_gpior0(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    struct chip *chip = param;

    avr->data[address] = value;
    chip->machine->stopwatch_running = value & 1;
    chip->machine->stopwatch_stack = data_word(chip, SPL);
}

/* A program says where its data ends in GPIOR2:GPIOR1, the high byte last. */
static void write_gpior2(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    struct chip *chip = param;

    avr->data[address] = value;
    chip->machine->fence = data_word(chip, GPIOR1);
}

/* IVSEL changes only within four cycles of IVCE. simavr knows neither bit. */
static void write_mcucr(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    struct machine *machine = ((struct chip *)param)->machine;

    if (value & IVCE) {
        machine->ivce_until = avr->cycle + 5;
    } else if (avr->cycle < machine->ivce_until) {
        machine->vectors_in_boot = value & IVSEL;
    }
    avr->data[address] = (value & ~(IVCE | IVSEL)) | (machine->vectors_in_boot ? IVSEL : 0);
}

static void never_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

static void never_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

struct chip *chip_new(void)
{
    struct chip *chip = calloc(1, sizeof *chip);

    avr_global_logger_set(never_log);
    classify_opcodes();
    avr_t *avr = avr_make_mcu_by_name("atmega644p");
    avr_init(avr);
    avr->frequency = CLOCK_HZ;
    avr->sleep = never_sleep;
    avr->gdb_port = 0;
    avr->signature[2] = 0x0A;

    /* simavr bounds no address, so each memory is as large as an instruction can name.
     * ELPM, which reaches further, is refused before it runs. */
    free(avr->data);
    free(avr->flash);
    chip->data = avr->data = calloc(0x10000 + 64, 1);
    chip->flash = avr->flash = calloc(FLASH_SIZE + PAGE_SIZE, 1);

    chip->machine = calloc(1, sizeof *chip->machine);
    chip->machine->avr = avr;
    hook(chip, GPIOR0, NULL, write_gpior0);
    hook(chip, GPIOR2, NULL, write_gpior2);
    hook(chip, MCUCR, NULL, write_mcucr);
    memories_attach(chip);
    serial_attach(chip);
    return chip;
}

void chip_free(struct chip *chip)
{
    avr_terminate(chip->machine->avr);
    free(chip->machine->avr);
    free(chip->machine);
    free(chip);
}

void chip_power_on(struct chip *chip)
{
    avr_t *avr = chip->machine->avr;

    memset(chip->machine, 0, sizeof *chip->machine);
    chip->machine->avr = avr;
    chip->machine->fence = RAM_START;
    avr->reset_pc = chip->high_fuse & BOOTRST ? 0 : boot_start(chip);
    avr_reset(avr);
    avr->cycle = chip->cycle;

    chip->data[UCSR0A] = chip->data[UCSR0B] = 0;
    chip->data[UCSR0C] = 0x06;
    for (uint32_t address = 0; address < RAM_END; address++) {
        if (address < 32 || address >= RAM_START) {
            chip->data[address] = garbage(chip);
        }
    }
    chip->lowest_stack = RAM_END;
    chip->output_length = 0;
    chip->stop = STOP_NONE;
}

void chip_power_off(struct chip *chip)
{
    memories_power_off(chip);
    stop_at(chip, STOP_POWER_CUT, 0);
}

static void take_interrupt(struct chip *chip)
{
    avr_t *avr = chip->machine->avr;
    uint8_t depth = avr->interrupts.running_ptr;

    avr_service_interrupts(avr);
    if (avr->interrupts.running_ptr > depth) {
        avr->cycle += INTERRUPT_ENTRY_CYCLES;
        avr->pc += chip->machine->vectors_in_boot ? boot_start(chip) : 0;
        if (data_word(chip, SPL) + 1 < chip->machine->fence) {
            stop_at(chip, STOP_STACK, data_word(chip, SPL) + 1);
        }
    }
}

static inline void step(struct chip *chip, struct machine *machine, avr_t *avr)
{
    uint32_t pc = chip->pc = avr->pc;
    uint32_t opcode = flash_word(chip, pc);
    uint64_t before = avr->cycle;
    bool timed = machine->stopwatch_running && !avr->interrupts.running_ptr;

    if (machine->memories.rww_busy && pc < NRWW_START) {
        stop_at(chip, STOP_BUSY_FLASH, pc);
        return;
    }
    if (!machine->stretches[pc / 2]) {
        machine->stretches[pc / 2] = measure_stretch(chip, pc);
    }
    if (check_instruction(chip, opcode)) {
        avr_cycle_timer_slot_p timer = avr->cycle_timers.timer;
        bool one_by_one = chip->profile || (timer && timer->when < before + UINT8_MAX);

        avr->run_cycle_count = one_by_one ? 1 : machine->stretches[pc / 2];
        avr->pc = avr_run_one(avr) % FLASH_SIZE;
    }
    if (timed && machine->stopwatch_running) {
        chip->stopwatch_cycles += avr->cycle - before;
        if (chip->profile) {
            chip->profile[pc / 2] += avr->cycle - before;
        }
    }
}

enum stop chip_run(struct chip *chip, uint64_t cycles, uint32_t output_wanted)
{
    struct machine *machine = chip->machine;
    avr_t *avr = machine->avr;
    uint64_t until = avr->cycle + cycles;

    while (chip->stop == STOP_NONE && avr->cycle < until && chip->output_length < output_wanted) {
        if (avr->state == cpu_Running) {
            step(chip, machine, avr);
        } else if (avr->state == cpu_Sleeping) {
            avr->cycle++;
        } else {
            stop_at(chip, STOP_BREAK, 0);
        }
        if (avr->cycle_timers.timer && avr->cycle_timers.timer->when <= avr->cycle) {
            avr_cycle_timer_process(avr);
        }
        if (avr->interrupt_state) {
            take_interrupt(chip);
        }
    }
    chip->cycle = avr->cycle;
    if (chip->stop != STOP_NONE) {
        return chip->stop;
    }
    return chip->output_length < output_wanted ? STOP_TIME : STOP_OUTPUT;
}
