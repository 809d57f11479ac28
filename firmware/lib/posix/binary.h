/* Reads a static Linux program's ELF headers. Every segment that it returns lies within the file,
 * and has pages of its own between USER_START and BINARY_END. */
#pragma once
#include <stdint.h>

enum { MAX_BINARY_SEGMENTS = 16 };

struct binary_segment {
    uint64_t address, memory_bytes;
    uint64_t offset, file_bytes; /* the offset is as far into a page as the address is */
    unsigned protection;         /* PROT_ bits, never for both writing and executing */
};

struct binary {
    uint64_t entry;
    uint64_t headers, header_count; /* where its program headers will be, or 0 */
    unsigned segment_count;
    struct binary_segment segments[MAX_BINARY_SEGMENTS]; /* by address */
};

/* Returns why it cannot be run, or NULL. A position-independent one is placed at `pie_base`. */
const char *binary_parse(struct binary *binary, const uint8_t *file, uint64_t bytes,
                         uint64_t pie_base);
