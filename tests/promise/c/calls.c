/* 4. Control goes only to the program's own labels and functions. */
static int one(void) { return 1; }
static int two(void) { return 2; }

static int (*const fixed[3])(void) = {one, two};
static struct { char name[2]; int (*run)(void); } command = {"", one};

int by_table(int i) { return fixed[i](); }
// (1) gives 2; (2) traps NULL; (3) traps BOUNDS; (-1) traps BOUNDS; (0x4000) traps BOUNDS

int by_pointer(int i) { return (fixed + 1)[i](); }
// (-1) gives 1; (2) traps BOUNDS; (-0x8000) traps BOUNDS

int never_set(int i) { int (*run)(void); if (i) run = two; return run(); }
// (1) gives 2; (0) traps NULL

int overwritten(int n) { for (char *at = command.name; n--;) *at++ = 0x40; return command.run(); }
// (2) gives 1; (4) traps BOUNDS

int return_address(int n) { char own[2]; __builtin_memset(own, 0x40, n); return own[0]; }
// (2) gives 64; (12) traps BOUNDS

int dense(long i) { switch (i) { case 1: case 2: case 3: return 1; case 4: case 5: case 6: return 2; } return 0; }
// (6) gives 2; (7) gives 0; (0) gives 0; (0x101) gives 0; (0x10001) gives 0; (-1) gives 0
