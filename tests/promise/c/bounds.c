/* 1. Nothing is read or written outside an object. */
#include <camille.h>
#include <string.h>

static uint8_t cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static uint32_t words[4];
static const uint8_t table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static CAMILLE_PERSISTENT uint8_t kept[8];
static CAMILLE_STICKY uint8_t tries[2];
static uint8_t grid[2][4];
static struct account { uint8_t pin[4]; uint8_t is_open; } account;
static struct link { uint8_t tag[2]; const uint8_t *target; } links[2] = {{{0}, table}, {{0}, cells}};

int index_16(int i) { return cells[i]++; }
// (7) gives 8; (8) traps BOUNDS; (-1) traps BOUNDS; (256) traps BOUNDS; (-32768) traps BOUNDS

int index_8(int8_t i) { return table[i]; }
// (7) gives 8; (8) traps BOUNDS; (-1) traps BOUNDS

int index_32(int32_t i) { return table[i]; }
// (0) gives 1; (0x10000) traps BOUNDS; (-0x10000) traps BOUNDS; (-0x80000000) traps BOUNDS

int pointer_32(uint8_t *bytes, uint32_t i) { return bytes[i]; }
// (b"ab", 1) gives 98; (b"ab", 2) traps BOUNDS; (b"ab", 0x10001) traps BOUNDS; (b"", 0) traps BOUNDS

void scaled(uint16_t i) { (words + 1)[i] = 1; }
// (2) gives None; (3) traps BOUNDS; (0x4000) traps BOUNDS; (0xFFFF) traps BOUNDS

void scaled_backwards(int i) { *(words + 1 - i) = 1; }
// (1) gives None; (2) traps BOUNDS; (0x4000) traps BOUNDS; (-0x8000) traps BOUNDS

void off_by_one(uint8_t n) { for (uint8_t i = 0; i <= n; i++) words[i] = i; }
// (3) gives None; (4) traps BOUNDS; (255) traps BOUNDS

int local(int i) { uint8_t own[4] = {0}; own[i] = 9; return own[3]; }
// (3) gives 9; (4) traps BOUNDS; (-1) traps BOUNDS

int scalar(int i) { int own = 5; return (&own)[i]; }
// (0) gives 5; (1) traps BOUNDS

void persistent(int i) { (kept + 1)[i] = 1; }
// (6) gives None; (7) traps BOUNDS; (-2) traps BOUNDS

void sticky(int i) { tries[i] = 0; }
// (1) gives None; (2) traps BOUNDS; (-1) traps BOUNDS

int row(int i) { return ++grid[0][i]; }
// (3) gives 1; (4) traps BOUNDS

int member(int i) { account.pin[i] = 1; return account.is_open; }
// (3) gives 0; (4) traps BOUNDS

int member_by_pointer(int i) { uint8_t *pin = account.pin; pin[i] = 1; return account.is_open; }
// (3) gives 0; (4) traps BOUNDS

int member_by_copy(const uint8_t *pin, int n) { memcpy(account.pin, pin, n); return account.is_open; }
// (b"12345", 4) gives 0; (b"12345", 5) traps BOUNDS; (b"123", 4) traps BOUNDS; (b"1", -1) traps BOUNDS

void member_before_a_pointer(int i) { uint8_t *tag = links[0].tag; tag[i] = 0xFF; }
// (1) gives None; (2) traps BOUNDS

int records(int i) { return (links + 1)[i].target[1]; }
// (-1) gives 2; (1) traps BOUNDS; (-2) traps BOUNDS; (7282) traps BOUNDS

void records_cleared(int n) { memset(links, 0, n); }
// (3) traps BOUNDS; (27) traps BOUNDS; (18) gives None

int as_matrix(uint8_t *bytes) { return (*(uint8_t(*)[4][4])bytes)[3][3]; }
// (b"0123456789abcdef",) gives 102; (b"0123456789abcde",) traps BOUNDS

long as_word(uint8_t *bytes) { return *(long *)bytes; }
// (b"\1\0\0\0",) gives 1; (b"\1\0\0",) traps BOUNDS

void as_struct(uint8_t *bytes) { account = *(struct account *)bytes; }
// (b"1234\0",) gives None; (b"1234",) traps BOUNDS

void fill(uint16_t n) { memset(kept, 1, n); }
// (8) gives None; (9) traps BOUNDS; (0xFFFF) traps BOUNDS

int compare(uint8_t *bytes, int n) { return memcmp(bytes, table, n); }
// (b"\1\2", 2) gives 0; (b"\1\2", 3) traps BOUNDS

int unterminated(char *text) { return strlen(text); }
// (b"ab\0",) gives 2; (b"ab",) traps BOUNDS

int too_long(char *text) { char own[3]; return *strcpy(own, text); }
// (b"ab\0",) gives 97; (b"abc\0",) traps BOUNDS

void leak(int n) { camille_debug(table, n); }
// (8) gives None; (9) traps BOUNDS

void noise(int n) { camille_random(words, n); }
// (16) gives None; (17) traps BOUNDS

const void *widened(int n) { return camille_slice(table + 6, n); }
// (2) gives b"\7\10"; (3) traps BOUNDS

void literal(int i) { char *text = "ab"; text[i] = 0; }
// (0) traps CONSTANT

void cast_of_const(int i) { memset((void *)table, 0, i); }
// (1) traps CONSTANT
