/* 1 and 2. No cast, union or integer makes a pointer that leaves the module's own objects. */
#include <camille.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct node { struct node *next; uint8_t data[2]; };
union word { const uint8_t *bytes; uint16_t number; uint8_t raw[sizeof(char *)]; int (*code)(void); };

static uint8_t pool[2 * sizeof(struct node)], table[4] = {1, 2, 3, 4};
static struct node *carved(int i) { return (struct node *)pool + i; }
static int five(void) { return 5; }

int past_the_pool(int i) { carved(0)->next = carved(i); return carved(0)->next->data[1]; }
// (1) gives 0; (2) traps BOUNDS; (-1) traps BOUNDS

int past_a_member(int i) { carved(0)->next = carved(0); return carved(0)->next->data[i]; }
// (1) gives 0; (2) traps BOUNDS

int out_of_a_union(int i) { volatile union word w = {table}; return w.bytes[i]; }
// (3) gives 4; (4) traps BOUNDS; (-1) traps BOUNDS

int number_as_pointer(int n) { union word w = {.number = n}; return *w.bytes; }
// (0) traps NULL; (0x200) traps NULL

int with_a_byte_changed(int i) { union word w = {table}; w.raw[i] ^= 0x10; return *w.bytes; }
// (0) traps BOUNDS; (1) traps BOUNDS; (2) gives 1; (5) gives 1

int with_a_byte_of_a_local(int i) { uint8_t own[1]; union word w = {own}; w.raw[i] ^= 0x10; return *w.bytes; }
// (0) traps BOUNDS; (1) traps BOUNDS; (2) traps NULL; (3) traps NULL; (4) traps LIFETIME

int number_as_code(int n) { union word w = {.code = five}; w.number ^= n; return w.code(); }
// (0) gives 5; (1) traps NULL

int by_address(int n) { return *(uint8_t *)((uintptr_t)table + n); }
// (2) gives 3; (4) traps BOUNDS; (5) traps BOUNDS; (-1) traps BOUNDS

struct outer { uint16_t key; uint8_t inner; };
int no_container(int is_member) { struct outer o = {9}; uint8_t alone, *p = is_member ? &o.inner : &alone; return ((struct outer *)(p - offsetof(struct outer, inner)))->key; }
// (1) gives 9; (0) traps BOUNDS

int array_length(long n) { uint8_t array[n]; return sizeof array; }
// (200) gives 200; (0) gives 0; (-1) traps BOUNDS; (2000) traps BOUNDS; (0x10001) traps BOUNDS

int array_row(int n, int i) { uint8_t rows[n][n]; return rows[0][i]; }
// (3, 2) gives 0; (3, 3) traps BOUNDS; (256, 0) traps BOUNDS

struct box { int *cell; };

int out_of_an_argument(char *bytes) { return *((struct box *)bytes)->cell; }
// (b"\x00\x01\xff\x7f\x01\x00\x00",) traps NULL; (b"\x00\x01",) traps BOUNDS

int copied_in(char *bytes) { int *p; memcpy(&p, bytes, sizeof p); return *p; }
// (b"\x00\x01\x02\x00\x01\x00\x80",) traps NULL

int filled(void) { int *p; memset(&p, 1, sizeof p); return *p; }
// () traps NULL

int data_as_code(void) { struct box b = {(int *)table}; return (*(int (**)(void))&b)(); }
// () traps NULL

int argument_by_address(int *p) { return *(int *)((unsigned)p + 2); }
// (b"abcd",) gives 0x6463; (b"abc",) traps BOUNDS

int into_an_array_scope(int n) { if (n > 2) goto in; uint8_t array[n]; in: return array[1]; }
// (2) gives 0; (3) traps BOUNDS

int past_a_slice(void) { struct outer o = {9}, *p = camille_slice(&o, 2); return p->inner; }
// () traps BOUNDS

static uint8_t *kept;
static void keep_an_array(int n, int i) { uint8_t array[n]; kept = array; kept[i] = 1; }
int after_an_array(int i, int again) { keep_an_array(2, 1); return again ? kept[i] : 0; }
// (1, 0) gives 0; (1, 1) traps LIFETIME

#define GIVE static uint8_t *give(int n, uint8_t *other) { uint8_t array[n]; return other ? other : array; }
static uint8_t *give(int n, uint8_t *other);
int returned_array(int own) { uint8_t array[own + 1]; return *give(2, own ? 0 : array); } GIVE
// (0) gives 0; (1) traps LIFETIME
