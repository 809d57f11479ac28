/* Which addresses the program has mapped, and how. The regions are sorted and never overlap, and
 * two that touch differ in their flags. Nothing here knows of pages. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { MAX_REGIONS = 1024 };

struct region {
    uint64_t start, end;
    unsigned flags;
};

struct regions {
    unsigned count;
    struct region list[MAX_REGIONS];
};

/* The first that ends after the address, or NULL. It lasts until the next change. */
const struct region *regions_from(const struct regions *map, uint64_t address);

/* Whether every address of the range is in a region that has all of these flags. */
bool regions_cover(const struct regions *map, uint64_t start, uint64_t end, unsigned flags);

bool regions_vacant(const struct regions *map, uint64_t start, uint64_t end);

/* The highest vacant place of that size between `low`, which is not 0, and `high`. Otherwise 0. */
uint64_t regions_gap(const struct regions *map, uint64_t low, uint64_t high, uint64_t bytes);

/* Replaces whatever the range held; flags of 0 leave it vacant. False, with nothing changed, if
 * that takes more than MAX_REGIONS. One call adds two at most. */
bool regions_set(struct regions *map, uint64_t start, uint64_t end, unsigned flags);
