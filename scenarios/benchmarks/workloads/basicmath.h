/* Cubic equations, whole square roots and changes of angular unit. */
#pragma once
#include <math.h>

#include "common.h"

#define BASICMATH_PI 3.14159265358979323846

/* Of x^3 + a x^2 + b x + c, which has three real ones, in rising order. */
OPAQUE static void cubic_roots(double a, double b, double c, double roots[3])
{
    double spread = sqrt(a * a - 3 * b) / 3;
    double skew = (2 * a * a * a - 9 * a * b + 27 * c) / 54;
    double angle = acos(-skew / (spread * spread * spread));
    for (int i = 0; i < 3; i++)
        roots[i] = 2 * spread * cos((angle - 2 * BASICMATH_PI * (2 - i)) / 3) - a / 3;
}

OPAQUE static uint32_t whole_root(uint32_t square)
{
    uint32_t root = 0;
    for (uint32_t bit = 1U << 15; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= square)
            root |= bit;
    return root;
}

static uint64_t basicmath(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned pass = 0; pass < BASICMATH_PASSES; pass++) {
        /* The cubic is made from its roots, which the solver has to find again. */
        double low = draw(&state) % 100 - 50.0;
        double middle = low + 1 + draw(&state) % 20;
        double high = middle + 1 + draw(&state) % 20;
        double roots[3];
        cubic_roots(-(low + middle + high), low * middle + low * high + middle * high,
                    -low * middle * high, roots);
        for (int i = 0; i < 3; i++)
            checksum = fold(checksum, (uint64_t)llround(roots[i] * 1000));
        checksum = fold(checksum, whole_root(draw(&state) * 255));
        double radians = (draw(&state) % 360) * BASICMATH_PI / 180;
        checksum = fold(checksum, (uint64_t)llround(radians * 1000));
    }
    return checksum;
}
