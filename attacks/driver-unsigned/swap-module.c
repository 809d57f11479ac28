/* swap-module IMAGE MODULE: writes the image to standard output, with that module in the place of
 * its own. The header and every size stay as they were signed. */
#include <stdio.h>
#include <string.h>

#include "abi/image.h"

static struct {
    struct bh_image_header header;
    uint8_t body[1 << 20];
} image;

/* Returns 0 unless all of the file fits. */
static size_t read_file(const char *path, void *to, size_t capacity)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return 0;
    size_t bytes = fread(to, 1, capacity, file);
    int next = fgetc(file);
    fclose(file);
    return next == EOF ? bytes : 0;
}

int main(int count, char *words[])
{
    size_t bytes = count == 3 ? read_file(words[1], &image, sizeof image) : 0;
    if (bytes < sizeof image.header + image.header.payload_bytes) {
        fputs("swap-module: the first argument is no image\n", stderr);
        return 2;
    }
    memset(image.body, 0, image.header.payload_bytes);
    if (!read_file(words[2], image.body, image.header.payload_bytes)) {
        fputs("swap-module: the module is missing, or larger than the image's own\n", stderr);
        return 2;
    }
    return fwrite(&image, 1, bytes, stdout) != bytes;
}
