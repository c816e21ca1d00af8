import camille

SOURCE = """
#include <camille.h>
#ifdef SMALL
CAMILLE_SMALL_CODE;
#endif
static uint16_t mix(uint16_t x) { return (x << 3) ^ (x >> 5) ^ 0x1234; }
uint16_t hash(uint16_t x)
{
    for (uint8_t i = 0; i < 8; i++) x = mix(x) + mix(x + i);
    return x;
}
"""

# Unrolling lets this one's arrays be variables, which the estimate of its size leaves out.
SHORTER_IF_FAST = """
#include <camille.h>
#ifdef SMALL
CAMILLE_SMALL_CODE;
#endif
uint16_t hash(uint16_t x)
{
    uint16_t a[3], sum = 0;
    for (uint8_t i = 0; i < 3; i++) a[i] = x >> i;
    for (uint8_t i = 0; i < 3; i++) sum += a[i] ^ a[2 - i];
    return sum;
}
"""


def built_both_ways(folder, source):
    (folder / "hash.c").write_text(source)
    calls = []
    for define in ([], ["SMALL"]):
        with camille.Card.new() as card:
            card.load(camille.build("hash.c", define=define))
            calls.append(card.call("hash.hash", 77))
    fast, small = calls
    assert small.result == fast.result
    return small.code_bytes, fast.code_bytes


def test_small_code_is_smaller_and_gives_the_same(folder):
    small, fast = built_both_ways(folder, SOURCE)
    assert small < fast


def test_small_code_is_never_larger(folder):
    small, fast = built_both_ways(folder, SHORTER_IF_FAST)
    assert small <= fast
