"""Changes to emitted code, or to what is said of it, each of which breaks exactly one rule."""

from avr_backend.check.faults import Rule
from avr_backend.check.terms import Depth, Need
from avr_backend.isa.instructions import GPIOR1, SPH, SPL, SREG, Y, Z
from firmware import abi, encoding
from firmware.abi import bytecode
from tests.camille.checking.images import NOTHING

PLAIN, POINTERS, LINKED = ("plain.c", False), ("pointers.c", False), ("linked.facade", False)
PLAIN_BYTECODE, LINKED_BYTECODE = ("plain.c", True), ("linked.facade", True)

MUTANTS = []


def breaks(rule, subject, routine):
    def note(change):
        MUTANTS.append((rule, subject, routine, change))
        return change

    return note


def _spare(m):
    """An instruction that nothing but the result depends on."""
    return m.find("inc")


def _word(number):
    return number.to_bytes(2, "little")


@breaks(Rule.INSTRUCTION, PLAIN, "descend")
def spm(m):
    m.write(_spare(m).address, _word(0x95E8))


@breaks(Rule.INSTRUCTION, PLAIN, "descend")
def sbi(m):
    m.write(_spare(m).address, _word(0x9AF0))


@breaks(Rule.INSTRUCTION, PLAIN, "descend")
def a_load_into_the_pointer_that_it_moves(m):
    m.put(_spare(m), ("ld Z+", Z))


@breaks(Rule.PRIVILEGE, PLAIN, "descend")
def interrupts_off(m):
    m.put(_spare(m), ("cli",))


@breaks(Rule.PRIVILEGE, PLAIN, "descend")
def a_write_of_the_fence(m):
    m.put(_spare(m), ("out", GPIOR1, 2))


@breaks(Rule.PRIVILEGE, PLAIN, "descend")
def a_write_of_the_status_register(m):
    m.put(_spare(m), ("out", SREG, 2))


@breaks(Rule.PRIVILEGE, PLAIN, "descend")
def half_a_stack_pointer(m):
    m.put(_spare(m), ("out", SPL, 24))


@breaks(Rule.PRIVILEGE, PLAIN, "descend")
def a_read_of_a_port(m):
    m.put(_spare(m), ("in", 0, 0))


@breaks(Rule.JUMP, PLAIN, "descend")
def a_jump_into_an_instruction(m):
    m.aim(m.find("rjmp"), m.find("sts").address + 2)


@breaks(Rule.JUMP, PLAIN, "descend")
def a_jump_into_another_routine(m):
    m.aim(m.find("rjmp"), m.outline_of("bench").start)


@breaks(Rule.JUMP, PLAIN, "descend")
def an_open_end(m):
    m.drop(m.find("ret", last=True))


@breaks(Rule.JUMP, PLAIN_BYTECODE, "crowd")
def a_native_jump_into_bytecode(m):
    m.put(m.find("ret"), ("rjmp", 3))


@breaks(Rule.JUMP, PLAIN_BYTECODE, "descend")
def a_jump_into_a_bytecode_instruction(m):
    at, jump = m.find_bytecode("jump_nonzero")
    m.write(at + jump.size - 1, [0xFF])


@breaks(Rule.JUMP_TABLE, POINTERS, "pick")
def a_table_elsewhere(m):
    high = m.after(m.find("ijmp"), -1)
    m.put(high, ("sbci", Z + 1, high.operands[1] ^ 1))


@breaks(Rule.JUMP_TABLE, POINTERS, "pick")
def a_return_in_a_table(m):
    m.put(m.after(m.find("ijmp"), 3), ("ret",))


@breaks(Rule.CALL, PLAIN, "descend")
def a_call_of_a_function_that_the_source_does_not_call(m):
    m.aim(m.find("rcall", last=True), m.outline_of("crowd").start)


@breaks(Rule.CALL, PLAIN, "bench")
def a_call_past_the_check_of_the_stack(m):
    m.aim(m.find("rcall"), m.outline_of("descend").start + 10)


@breaks(Rule.CALL, PLAIN, "descend")
def a_call_of_a_service_that_the_source_does_not_use(m):
    m.put(m.find("sts"), ("call", abi.Entry.DEBUG.address // 2))


@breaks(Rule.CALL, PLAIN, "descend")
def a_call_through_a_pointer_where_the_source_has_none(m):
    m.put(_spare(m), ("icall",))


@breaks(Rule.CALL, LINKED, "bench")
def a_pointer_to_the_kernel(m):
    """Its high byte is loaded into Z, or into a pair that is copied there."""
    last = m.after(m.find("icall"), -1)
    high = last.operands[1] + 1 if last.name == "movw" else Z + 1
    m.put(m.find("ldi", high, last=True), ("ldi", high, abi.BOOT_START >> 9))


@breaks(Rule.CALL, LINKED, "Square.area")
def a_call_that_the_policy_refuses(m):
    base = m.subject.card.directory().find("base")
    (export,) = (item for item in base.record.exports if item.name == "withheld")
    m.aim(m.find("call", last=True), base.addresses.start + export.offset)
    m.unrelocate(m.find("call", last=True).address + 2)


@breaks(Rule.CALL, PLAIN_BYTECODE, "bench")
def a_call_by_bytecode_of_what_is_no_entry(m):
    at, call = m.find_bytecode("call")
    m.write(at + 1, _word(call.operand + 1))


@breaks(Rule.ENTRY, LINKED, "Square.area")
def a_method_table_that_skips_the_check(m):
    m.write(m.grants.tables[0].address + 2, _word(m.outline.start // 2))


@breaks(Rule.ENTRY, POINTERS, "twice")
def a_stored_pointer_into_a_function(m):
    m.grant(ways=tuple(way._replace(address=way.address + 2) for way in m.grants.ways))


@breaks(Rule.REGISTER, PLAIN, "descend")
def a_read_of_the_callers_register(m):
    m.put(_spare(m), ("mov", 0, 17))


@breaks(Rule.REGISTER, PLAIN, "descend")
def a_read_of_what_a_call_has_changed(m):
    m.put(m.find("eor"), ("eor", 4, 18))


@breaks(Rule.REGISTER, PLAIN, "bench")
def an_argument_left_out(m):
    m.drop(m.find("movw", 8, last=True))


@breaks(Rule.REGISTER, POINTERS, "bench")
def a_byte_of_the_result_left_out(m):
    m.drop(m.find("ldi", 23, last=True))


@breaks(Rule.FLAG, POINTERS, "twice")
def a_read_of_the_callers_carry(m):
    m.put(m.find("add"), ("adc", 24, 24))


@breaks(Rule.FLAG, PLAIN, "descend")
def a_flag_across_a_call(m):
    m.put(m.find("eor"), ("adc", 4, 24))


@breaks(Rule.SLOT, PLAIN, "crowd")
def a_spill_left_out(m):
    m.drop(m.find("std Y"))


@breaks(Rule.SLOT, PLAIN, "bench")
def the_callers_register_as_an_argument_on_the_stack(m):
    m.put(m.find("push", last=True), ("push", 27))


@breaks(Rule.ZERO, PLAIN, "descend")
def a_write_of_the_zero_register(m):
    m.put(_spare(m), ("inc", 2))


@breaks(Rule.KEPT, POINTERS, "shuffled")
def a_register_that_is_not_saved(m):
    saved = {item.operands[0] for item in m.code if item.name == "push"}
    m.put(m.find("andi"), ("mov", min(set(range(3, 18)) - saved), 2))


@breaks(Rule.KEPT, POINTERS, "shuffled")
def two_registers_restored_in_the_wrong_order(m):
    first = m.find("pop")
    m.put(first, ("pop", *m.after(first).operands), ("pop", *first.operands))


@breaks(Rule.KEPT, POINTERS, "shuffled")
def a_store_over_a_saved_register(m):
    frame_size = m.find("sbiw", Y).operands[1]
    m.put(m.find("andi"), ("std Y", frame_size + 1, 2))


@breaks(Rule.KEPT, PLAIN, "<divide step 8>")
def a_helper_that_changes_more_than_it_says(m):
    m.put(m.find("com"), ("ldi", 17, 0))


@breaks(Rule.BALANCE, PLAIN, "bench")
def an_argument_left_on_the_stack(m):
    m.drop(m.find("pop", last=True))


@breaks(Rule.BALANCE, PLAIN, "bench")
def a_pop_of_the_return_address(m):
    m.put(m.find("sts"), ("pop", 0))


@breaks(Rule.BALANCE, PLAIN, "<divide step 8>")
def a_loop_that_pushes(m):
    m.claim(need=Need(1))
    m.put(m.after(m.find("dec"), -1), ("push", 2))
    m.put(m.find("com"), ("pop", 0))


@breaks(Rule.BALANCE, POINTERS, "bench")
def a_stack_pointer_above_the_frame(m):
    m.put(m.after(m.find("out", SPH, last=True), -2), ("sbci", Y + 1, 0xFE))


@breaks(Rule.BALANCE, PLAIN_BYTECODE, "descend")
def a_return_from_a_frame_of_another_size(m):
    at, item = m.find_bytecode("return")
    m.write(at, encoding.on_number("return", [item.operand + 1]))


@breaks(Rule.FRAME, PLAIN, "crowd")
def a_store_over_the_return_address(m):
    frame_size = m.find("sbiw", Y).operands[1]
    m.put(_spare(m), ("std Y", frame_size + 1, 2))


@breaks(Rule.FRAME, PLAIN, "crowd")
def a_load_from_the_callers_frame(m):
    m.put(_spare(m), ("ldd Y", 18, 63))


@breaks(Rule.FRAME, POINTERS, "bench")
def a_load_while_y_points_elsewhere(m):
    load = m.find("ldd Y", last=True)
    m.put(load, ("ldd Y", load.operands[0], 63))


@breaks(Rule.FRAME, PLAIN_BYTECODE, "bench")
def a_slot_beyond_the_frame(m):
    m.write(m.find_bytecode("put")[0], encoding.on_slot("put", 30, 2))


@breaks(Rule.DATA, PLAIN, "descend")
def a_store_just_past_the_statics(m):
    m.put(m.find("sts"), ("sts", m.grants.stack.start, 2))


@breaks(Rule.DATA, PLAIN, "descend")
def a_store_to_a_port(m):
    m.put(m.find("sts"), ("sts", 0x57, 2))


@breaks(Rule.DATA, PLAIN, "bench")
def a_store_through_a_pointer_that_is_a_number(m):
    m.put(m.find("sts"), ("ldi", Z, 0x57), ("ldi", Z + 1, 0), ("std Z", 0, 2), NOTHING)


@breaks(Rule.DATA, PLAIN, "bench")
def a_read_of_the_cards_key(m):
    high, low = divmod(abi.IDENTITY_ADDRESS, 256)
    m.put(m.find("sts"), ("ldi", Z, low), ("ldi", Z + 1, high), ("lpm Z", 0), NOTHING)


@breaks(Rule.DATA, LINKED, "bench")
def a_static_of_the_callee_that_its_inline_body_does_not_name(m):
    load = m.find("lds")
    m.put(load, ("lds", load.operands[0], load.operands[1] + 1))
    m.unrelocate(load.address + 2)


@breaks(Rule.DATA, PLAIN_BYTECODE, "bench")
def a_store_by_bytecode_that_ends_past_the_statics(m):
    m.write(m.find_bytecode("store2")[0] + 1, _word(m.grants.stack.start - 1))


@breaks(Rule.DEPTH, PLAIN, "descend")
def a_floor_one_byte_too_low(m):
    floor = m.find("subi", Z)
    m.put(floor, ("subi", Z, floor.operands[1] - 1))


@breaks(Rule.DEPTH, LINKED, "Square.area")
def an_entry_that_asks_for_one_byte_too_few(m):
    depth = m.find("subi", Z)
    m.put(depth, ("subi", Z, depth.operands[1] - 1))


@breaks(Rule.DEPTH, PLAIN, "<divide step 8>")
def a_push_more_than_the_loader_counts(m):
    m.put(m.find("sub"), ("push", 24), ("pop", 24))


@breaks(Rule.DEPTH, PLAIN, "bench")
def recursion_said_to_be_bounded(m):
    m.claim(need=Need(m.outline.need.bytes, is_bounded=True))


@breaks(Rule.DEPTH, POINTERS, "bench")
def a_frame_that_does_not_fit_above_the_statics(m):
    m.grant(stack=range(abi.SMALL_RAM.end - 90, abi.SMALL_RAM.end))


@breaks(Rule.DEPTH, LINKED, "Square.area")
def too_small_a_depth_for_later_callers(m):
    m.claim(offered=Need(m.outline.offered.bytes - 1))


@breaks(Rule.RECURSION, PLAIN, "descend")
def recursion_that_does_not_check(m):
    m.drop(*m.code[:5])


@breaks(Rule.RECURSION, PLAIN, "descend")
def recursion_that_tests_the_wrong_flag(m):
    m.put(m.code[4], ("breq", *m.code[4].operands))


@breaks(Rule.ENTRY_CHECK, LINKED, "Square.area")
def a_method_that_does_not_check(m):
    m.drop(m.find("brlt"))


@breaks(Rule.ENTRY_CHECK, LINKED, "Square.area")
def a_method_that_checks_the_wrong_way_round(m):
    m.put(m.find("brlt"), ("brge", *m.find("brlt").operands))


@breaks(Rule.PATCH, LINKED, "bench")
def a_store_that_would_stay_behind_when_statics_move(m):
    m.unrelocate(m.find("sts").address + 2)


@breaks(Rule.PATCH, LINKED, "bench")
def a_relocation_on_an_opcode(m):
    relocations = m.submission.patching.relocations
    m.record(relocations=relocations | {m.find("ret").address: relocations[max(relocations)]})


@breaks(Rule.PATCH, LINKED_BYTECODE, "Square.area")
def a_call_that_would_stay_behind_when_its_callee_is_replaced(m):
    m.unrelocate(m.find_bytecode("call")[0] + 1)


@breaks(Rule.PATCH, LINKED, "Square.area")
def a_check_that_would_not_grow_with_its_callee(m):
    m.record(checks={"Square.area": Depth(100, {})})


@breaks(Rule.ANNOTATION, PLAIN, "<divide step 8>")
def a_routine_that_returns_said_never_to(m):
    m.claim(signature=m.outline.signature._replace(returns=False))


@breaks(Rule.ANNOTATION, PLAIN, "descend")
def two_routines_that_overlap(m):
    m.claim(span=range(m.outline.span.start, m.outline.span.stop + 2))


@breaks(Rule.ANNOTATION, PLAIN, "<divide step 8>")
def a_helper_with_the_name_of_a_kernel_entry(m):
    m.claim(name="the kernel's DEBUG")
    m.outline = m.outline_of("bench")
    m.claim(need=Need(100, is_bounded=False))


@breaks(Rule.BYTECODE, PLAIN_BYTECODE, "bench")
def an_opcode_that_is_not_in_the_table(m):
    unused = next(
        code for code in range(bytecode.FIRST_PLAIN, 256) if code not in bytecode.OPERATIONS
    )
    m.write(m.outline.bytecode.start + 2, [unused])


@breaks(Rule.BYTECODE, PLAIN_BYTECODE, "crowd")
def a_count_with_an_amount(m):
    at, _ = m.find_bytecode("jump_none")
    opcode = next(code for code, item in bytecode.OPERATIONS.items() if item.name == "count1")
    m.write(at, [opcode, 0x40])


@breaks(Rule.BYTECODE, PLAIN_BYTECODE, "crowd")
def bytecode_after_a_stub_that_does_not_call_the_interpreter(m):
    m.put(m.code[-1], NOTHING, NOTHING)
