#include "lib/posix/regions.h"

#include <string.h>

static unsigned index_from(const struct regions *map, uint64_t address)
{
    unsigned low = 0, high = map->count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (map->list[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct region *regions_from(const struct regions *map, uint64_t address)
{
    unsigned index = index_from(map, address);
    return index < map->count ? &map->list[index] : NULL;
}

bool regions_cover(const struct regions *map, uint64_t start, uint64_t end, unsigned flags)
{
    for (unsigned i = index_from(map, start); start < end; start = map->list[i++].end)
        if (i == map->count || map->list[i].start > start || (map->list[i].flags & flags) != flags)
            return false;
    return true;
}

bool regions_vacant(const struct regions *map, uint64_t start, uint64_t end)
{
    const struct region *next = regions_from(map, start);
    return !next || next->start >= end;
}

uint64_t regions_gap(const struct regions *map, uint64_t low, uint64_t high, uint64_t bytes)
{
    for (unsigned i = map->count; high >= low && high - low >= bytes; i--) {
        if (!i || map->list[i - 1].end <= high - bytes)
            return high - bytes;
        if (map->list[i - 1].start < high)
            high = map->list[i - 1].start;
    }
    return 0;
}

static void append(struct region *pieces, unsigned *count, struct region piece)
{
    if (piece.start >= piece.end || !piece.flags)
        return;
    if (*count && pieces[*count - 1].end == piece.start && pieces[*count - 1].flags == piece.flags)
        pieces[*count - 1].end = piece.end;
    else
        pieces[(*count)++] = piece;
}

bool regions_set(struct regions *map, uint64_t start, uint64_t end, unsigned flags)
{
    /* Those that only touch the range are taken out too, so that they can merge with it. */
    struct region *list = map->list, pieces[3];
    unsigned first = start ? index_from(map, start - 1) : 0, after = first, count = 0;
    while (after < map->count && list[after].start <= end)
        after++;

    if (first < after)
        append(pieces, &count, (struct region){list[first].start, start, list[first].flags});
    append(pieces, &count, (struct region){start, end, flags});
    if (first < after)
        append(pieces, &count, (struct region){end, list[after - 1].end, list[after - 1].flags});

    unsigned total = map->count - (after - first) + count;
    if (total > MAX_REGIONS)
        return false;
    memmove(list + first + count, list + after, (map->count - after) * sizeof *list);
    memcpy(list + first, pieces, count * sizeof *list);
    map->count = total;
    return true;
}
