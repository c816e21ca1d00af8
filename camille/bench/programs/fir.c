/* A 16-tap low-pass filter in Q15 on a ring buffer, then a biquad section in Q14. */
#include <stdint.h>

#define TAPS 16
#define SAMPLES 96

typedef int16_t q15_t;

typedef struct {
    const q15_t *coefficients;
    q15_t history[TAPS];
    unsigned newest;
} fir_t;

typedef struct {
    int16_t b0, b1, b2, a1, a2;
    q15_t x1, x2, y1, y2;
} biquad_t;

static const q15_t low_pass[TAPS] = {
    -114, -159, -139, 291, 1450, 3284, 5246, 6524, 6524, 5246, 3284, 1450, 291, -139, -159, -114,
};

static q15_t signal[SAMPLES];

static q15_t saturate(int32_t value)
{
    if (value > INT16_MAX)
        return INT16_MAX;
    if (value < INT16_MIN)
        return INT16_MIN;
    return (q15_t)value;
}

static q15_t fir_step(fir_t *fir, q15_t sample)
{
    int32_t sum = 1L << 14;
    unsigned index = fir->newest = (fir->newest + 1) % TAPS;

    fir->history[index] = sample;
    for (int k = 0; k < TAPS; k++) {
        sum += (int32_t)fir->coefficients[k] * fir->history[index];
        index = index ? index - 1 : TAPS - 1;
    }
    return saturate(sum >> 15);
}

static void biquad_run(biquad_t *f, q15_t *samples, int count)
{
    while (count-- > 0) {
        q15_t x = *samples;
        int32_t sum = (int32_t)f->b0 * x + (int32_t)f->b1 * f->x1 + (int32_t)f->b2 * f->x2
                    - (int32_t)f->a1 * f->y1 - (int32_t)f->a2 * f->y2;

        f->x2 = f->x1;
        f->x1 = x;
        f->y2 = f->y1;
        *samples++ = f->y1 = saturate(sum >> 14);
    }
}

uint32_t bench(uint16_t seed)
{
    fir_t fir = {.coefficients = low_pass};
    biquad_t biquad = {.b0 = 1105, .b1 = 2210, .b2 = 1105, .a1 = -18727, .a2 = 6763};
    uint32_t energy = 0;

    for (int i = 0; i < SAMPLES; i++) {
        seed = seed * 25173u + 13849u;
        signal[i] = fir_step(&fir, (q15_t)seed);
    }
    biquad_run(&biquad, signal, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        energy += (uint32_t)((int32_t)signal[i] * signal[i]) >> 8;
    return energy;
}
