/* Floating point in Whetstone's manner: arrays, calls, trigonometry and the standard functions.
 * Each pass is rounded to a thousandth, so the checksum does not depend on the last bits. */
#pragma once
#include <math.h>

#include "common.h"

enum { WHETSTONE_TERMS = 4, WHETSTONE_MIXES = 6 };

OPAQUE static void whetstone_mix(double terms[WHETSTONE_TERMS])
{
    for (unsigned mix = 0; mix < WHETSTONE_MIXES; mix++)
        for (unsigned i = 0; i < WHETSTONE_TERMS; i++)
            terms[i] = (terms[i] + terms[(i + 1) % WHETSTONE_TERMS] -
                        terms[(i + 2) % WHETSTONE_TERMS] / 3) *
                       0.55;
}

OPAQUE static double whetstone_blend(double a, double b)
{
    return (a * b + 1) / (a * a + b * b + 1);
}

static uint64_t whetstone(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned pass = 0; pass < WHETSTONE_PASSES; pass++) {
        double terms[WHETSTONE_TERMS];
        for (unsigned i = 0; i < WHETSTONE_TERMS; i++)
            terms[i] = 1 + draw(&state) / 0x1p24;
        whetstone_mix(terms);
        double angle = atan(sin(terms[0]) * cos(terms[1]));
        double growth = sqrt(exp(log(1 + terms[2] * terms[2]) / 1.5));
        double result = whetstone_blend(angle, growth) + terms[3];
        checksum = fold(checksum, (uint64_t)llround(result * 1000));
    }
    return checksum;
}
