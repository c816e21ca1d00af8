/* 2. No reference is forged, null is not followed, and none outlives its target. */
#include <camille.h>
#include <string.h>

struct box { int value; int *cell; };

static int cell = 7;
static int *saved;
static struct box box;
static CAMILLE_PERSISTENT int lasting = 3, *kept;

int null_read(int is_null) { int *p = is_null ? NULL : &cell; return *p; }
// (0) gives 7; (1) traps NULL

void null_write(int i) { saved[i] = 1; }
// (0) traps NULL; (0x180) traps NULL

int null_member(int is_null) { struct box *p = is_null ? NULL : &box; return p->value; }
// (0) gives 0; (1) traps NULL

void null_copy(int n) { memcpy(&cell, saved, n); }
// (2) traps NULL

int by_difference(uint8_t *bytes) { return bytes[(uint8_t *)&cell - bytes]; }
// (b"ab",) traps BOUNDS

int by_address(void) { return ((char *)saved)[(uintptr_t)&cell]; }
// () traps NULL

int either(int is_local) { int own = 1, *p = is_local ? &own : &cell; saved = p; return *saved; }
// (0) gives 7; (1) traps LIFETIME

void in_a_struct(void) { int own = 1; box = (struct box){0, &own}; }
// () traps LIFETIME

void by_copy(void) { int own = 1; struct box b = {0, &own}; memcpy(&box, &b, sizeof b); }
// () traps LIFETIME

void argument(uint8_t *bytes) { saved = (int *)bytes; }
// (b"ab",) traps LIFETIME

int past_a_reset(int is_ram) { kept = is_ram ? &cell : &lasting; return *kept; }
// (0) gives 3; (1) traps LIFETIME

static void keep(int *p) { saved = p; }
// by_a_helper() traps LIFETIME
int by_a_helper(void) { int own = 1; keep(&own); return *saved; }

static void give(int **out) { int own = 1; *out = &own; }
// by_a_parameter() traps LIFETIME
int by_a_parameter(void) { int *p; give(&p); return *p; }

static struct box boxed(void) { int own = 1; return (struct box){0, &own}; }
// by_a_result() traps LIFETIME
int by_a_result(void) { return *boxed().cell; }

static int *maybe(int is_local) { int own = 1; return is_local ? &own : &cell; }
// returned(0) gives 7; returned(1) traps LIFETIME
int returned(int is_local) { return *maybe(is_local); }

static void deeper(int **out, int depth) { int own = depth; if (depth) deeper(out, depth - 1); else *out = &own; }
// by_recursion(2) traps LIFETIME
int by_recursion(int depth) { int *p; deeper(&p, depth); return *p; }
