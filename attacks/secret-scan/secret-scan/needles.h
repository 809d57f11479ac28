/* How the victim tells the scanner what to look for, which is more help than an adversary has.
 *
 * A needle is eight bytes of a secret, from any offset, in disguise. The scanner disguises what it
 * reads and compares that, so it never holds a secret and cannot find one of its own making. */
#pragma once
#include <stdint.h>

#define NEEDLES_PATH "/needles"

/* Also the tag of the scanner's note when it finds one. */
enum needle_kind { NEEDLE_KEY = 150, NEEDLE_PLAINTEXT = 151, NEEDLE_CIPHERTEXT = 152 };

enum { MOST_NEEDLES = 512 };

struct needle {
    uint64_t disguised;
    uint64_t kind;
};

/* One to one, as the factor is odd. */
static inline uint64_t disguise(uint64_t word)
{
    return word * 0x9e3779b97f4a7c15;
}
