/* An enclave that ends at once. Its image is to have IMAGE_BYTES: most are constants in its ELF
 * file, which the loader treats as it does code, and the harness makes up the rest in settings. */
#pragma once
#include <stdint.h>

enum { OTHER_BYTES = 16384, LAST = IMAGE_BYTES - OTHER_BYTES + 1 };

static const uint8_t ballast[LAST + 1] = {[0] = 1, [LAST] = 2};

int main(void)
{
    const uint8_t *loaded = ballast;
    __asm__("" : "+r"(loaded)); /* so that the compiler knows nothing of it */
    return loaded[0] != 1 || loaded[LAST] != 2;
}
