/* The operations of the bytecode, in the order of their opcodes. firmware/abi/bytecode.py reads
 * them from this file, and says how they are written in bytes.
 *
 * The machine has an accumulator A of four bytes and a frame of slots. Most instructions have an
 * operand B, which is filled with zeros to four bytes. A row has the name, the form of the operand,
 * and a letter for each field after that: a Byte, a Word or a Distance. */

#define WITHOUT_VALUE(op) \
    op(put, PLACE, "")               /* the slot = A, and A is cut to its width */ \
    op(put_b, PLACE, "")             /* the slot = what the instruction before left in B */ \
    op(bump1, SHORT, "")             /* adds to the slot of one byte, and gets that */ \
    op(bump2, SHORT, "")             /* the same, for a slot of two bytes */ \
    op(count1, SHORT, "D")           /* bumps the slot by -1, and jumps unless that is zero */ \
    op(count2, SHORT, "D")           /* the same, for a slot of two bytes */ \
    op(jump, PLAIN, "D")             /* jumps */ \
    op(jump_far, PLAIN, "W")         /* jumps any distance */ \
    op(jump_zero, PLAIN, "D")        /* jumps if A == 0 */ \
    op(jump_nonzero, PLAIN, "D")     /* jumps if A != 0 */ \
    op(zero, PLAIN, "")              /* A = 0 */ \
    op(cut1, PLAIN, "")              /* A is cut to one byte */ \
    op(cut2, PLAIN, "")              /* A is cut to two bytes */ \
    op(extend1, PLAIN, "")           /* A is filled with the sign of its first byte */ \
    op(extend2, PLAIN, "")           /* A is filled with the sign of its second byte */ \
    op(increment, PLAIN, "")         /* A += 1 */ \
    op(decrement, PLAIN, "")         /* A -= 1 */ \
    op(invert, PLAIN, "")            /* A = ~A */ \
    op(left1, PLAIN, "")             /* A <<= 1 */ \
    op(left2, PLAIN, "")             /* A <<= 2 */ \
    op(left8, PLAIN, "")             /* A <<= 8 */ \
    op(left16, PLAIN, "")            /* A <<= 16 */ \
    op(right1, PLAIN, "")            /* A >>= 1 */ \
    op(right8, PLAIN, "")            /* A >>= 8 */ \
    op(right16, PLAIN, "")           /* A >>= 16 */ \
    op(follow1, PLAIN, "")           /* A = the byte of RAM at A */ \
    op(follow2, PLAIN, "")           /* the same, for two bytes */ \
    op(follow4, PLAIN, "")           /* the same, for four bytes */ \
    op(push_a, PLAIN, "")            /* pushes two bytes of A */

#define WITH_VALUE(op) \
    op(get, VALUE, "")               /* A = B */ \
    op(add, VALUE, "")               /* A += B */ \
    op(subtract, VALUE, "")          /* A -= B */ \
    op(subtract_from, VALUE, "")     /* A = B - A */ \
    op(and, VALUE, "")               /* A &= B */ \
    op(or, VALUE, "")                /* A |= B */ \
    op(eor, VALUE, "")               /* A ^= B */ \
    op(multiply2, VALUE, "")         /* A *= B, cut to two bytes */ \
    op(multiply4, VALUE, "")         /* A *= B */ \
    op(divide2, VALUE, "")           /* A, B = the quotient and remainder of two bytes of A */ \
    op(divide4, VALUE, "")           /* the same, of four bytes */ \
    op(divide_signed, VALUE, "")     /* the same, of four bytes with signs */ \
    op(left, VALUE, "")              /* A <<= B % 32 */ \
    op(right, VALUE, "")             /* A >>= B % 32 */ \
    op(right_signed, VALUE, "")      /* the same, keeping the sign */ \
    op(rotate, VALUE, "")            /* rotates A left by B */ \
    op(is_less, VALUE, "")           /* A = A < B */ \
    op(is_greater, VALUE, "")        /* A = A > B */ \
    op(is_unequal, VALUE, "")        /* A = A != B */ \
    op(load1, VALUE, "")             /* A = the byte of RAM at B */ \
    op(load2, VALUE, "")             /* the same, for two bytes */ \
    op(load4, VALUE, "")             /* the same, for four bytes */ \
    op(index1, VALUE, "")            /* A = the byte of RAM at A + B */ \
    op(index2, VALUE, "")            /* the same, for two bytes */ \
    op(index4, VALUE, "")            /* the same, for four bytes */ \
    op(flash1, VALUE, "")            /* A = the byte of flash at A + B */ \
    op(flash2, VALUE, "")            /* the same, for two bytes */ \
    op(flash4, VALUE, "")            /* the same, for four bytes */ \
    op(store1, VALUE, "")            /* the byte of RAM at B = A */ \
    op(store2, VALUE, "")            /* the same, for two bytes */ \
    op(store4, VALUE, "")            /* the same, for four bytes */ \
    op(store_at1, VALUE, "B")        /* the byte of RAM at B plus a displacement = A */ \
    op(store_at2, VALUE, "B")        /* the same, for two bytes */ \
    op(store_at4, VALUE, "B")        /* the same, for four bytes */ \
    op(load_any, VALUE, "B")         /* A = so many bytes at A, in the memory with tag B */ \
    op(store_any, VALUE, "B")        /* so many bytes at a popped address with tag B = A */ \
    op(fill, VALUE, "")              /* B bytes of RAM at a popped address = the first of A */ \
    op(move, VALUE, "")              /* B bytes of RAM at a popped address = those at A */ \
                                     /* (which may overlap) */ \
    op(move_flash, VALUE, "")        /* the same, from flash */ \
    op(jump_eq, VALUE, "D")          /* jumps if A == B */ \
    op(jump_ne, VALUE, "D")          /* jumps if A != B */ \
    op(jump_lt, VALUE, "D")          /* jumps if A < B */ \
    op(jump_ge, VALUE, "D")          /* jumps if A >= B */ \
    op(jump_gt, VALUE, "D")          /* jumps if A > B */ \
    op(jump_le, VALUE, "D")          /* jumps if A <= B */ \
    op(jump_lt_signed, VALUE, "D")   /* jumps if A < B, as signed numbers of two bytes */ \
    op(jump_ge_signed, VALUE, "D")   /* the same, if A >= B */ \
    op(jump_gt_signed, VALUE, "D")   /* the same, if A > B */ \
    op(jump_le_signed, VALUE, "D")   /* the same, if A <= B */ \
    op(jump_none, VALUE, "D")        /* A &= B, and jumps if that is zero */ \
    op(jump_any, VALUE, "D")         /* A &= B, and jumps unless that is zero */ \
    op(switch, VALUE, "")            /* jumps by distance number A of the B words that follow */ \
    op(push, VALUE, "")              /* pushes two bytes of B */ \
    op(call, VALUE, "B")             /* calls B with A and so many pushed pairs, */ \
                                     /* and then goes on at an even address */ \
    op(return, VALUE, "")            /* returns A from a frame of B bytes */ \
    op(return_wide, VALUE, "W")      /* returns A and B from a frame of so many bytes */ \
    op(below, VALUE, "")             /* traps as out of bounds unless A < B */ \
    op(below_limit, VALUE, "")       /* the same, but as a null reference if B < 256 */ \
    op(fail_bounds, VALUE, "")       /* traps as out of bounds, or as null if B == 0 */ \
    op(fail, VALUE, "")              /* traps, with kind B */
