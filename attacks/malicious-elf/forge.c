/* forge IMAGE LARGEST_MIB REPEATS: offers the loader an authentic header on ever larger bodies,
 * then on a forged body of the right size, then the genuine image again and again. */
#include <stdio.h>
#include <stdlib.h>

#include "linux/runtime/process.h"

enum { SMALLEST_BYTES = 128 * 1024 };

static void offer(const uint8_t *image, size_t bytes)
{
    int status = module_request(-1, BULKHEAD_START,
                                &(struct bulkhead_request){.a = (uint64_t)image, .b = bytes});
    printf("%zu bytes: %s\n", bytes, bh_status_text(status));
    fflush(stdout);
}

int main(int count, char *words[])
{
    if (count != 4)
        return 2;
    size_t largest_bytes = strtoul(words[2], NULL, 10) << 20;
    uint8_t *image = calloc(largest_bytes, 1);
    FILE *file = fopen(words[1], "rb");
    size_t genuine_bytes = image && file ? fread(image, 1, largest_bytes, file) : 0;
    if (file)
        fclose(file);
    if (!genuine_bytes) {
        free(image);
        return 1;
    }

    for (size_t bytes = SMALLEST_BYTES; bytes <= largest_bytes; bytes *= 2)
        offer(image, bytes);

    image[genuine_bytes - 1] ^= 1;
    offer(image, genuine_bytes);
    image[genuine_bytes - 1] ^= 1;

    for (long left = strtol(words[3], NULL, 10); left > 0; left--)
        offer(image, genuine_bytes);
    free(image);
    return 0;
}
