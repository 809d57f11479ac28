/* Reads an enclave's ELF file. A signature says who made a file, not that it is well formed. */
#pragma once
#include <stdint.h>

enum { MAX_SEGMENTS = 8 };

/* `address` starts a page, and `memory_bytes` beyond `data_bytes` are zero. */
struct segment {
    uint64_t address, memory_bytes;
    const uint8_t *data;
    uint64_t data_bytes;
    unsigned access;
};

struct program {
    uint64_t entry;
    unsigned segment_count;
    struct segment segments[MAX_SEGMENTS];
};

/* On success every segment lies within the file, and within the addresses kept for a program. */
int program_parse(struct program *program, const uint8_t *file, uint64_t bytes);
