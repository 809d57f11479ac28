/* A mutator for inputs made of fixed fields. Most of libFuzzer's own changes shift the bytes, which
 * spoils every field behind them, so three changes in four are made in place. */
#include <math.h>
#include <string.h>

#include "fuzz.h"

enum { LONGEST_BYTES = 320 }; /* a little over the longest frame */

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most, unsigned seed)
{
    static const float numbers[] = {0,  -0.0F, 1,   -1,    0.49F, 4,      10.01F, 15,       35,
                                    50, -50,   148, 21196, 40,    -40.1F, NAN,    INFINITY, -3e38F};
    if (most > LONGEST_BYTES)
        most = bytes > LONGEST_BYTES ? bytes : LONGEST_BYTES;
    if (bytes < sizeof(float))
        return LLVMFuzzerMutate(data, bytes, most);
    uint8_t *field = data + rand_r(&seed) % (bytes - sizeof(float) + 1);
    switch (rand_r(&seed) % 4) {
    case 0:
        return LLVMFuzzerMutate(data, bytes, most);
    case 1:
        memcpy(field, &numbers[rand_r(&seed) % (sizeof numbers / sizeof(float))], sizeof(float));
        return bytes;
    default:
        LLVMFuzzerMutate(field, sizeof(float), sizeof(float));
        return bytes;
    }
}
