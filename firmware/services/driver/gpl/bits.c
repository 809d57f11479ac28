// SPDX-License-Identifier: GPL-2.0
/* What Linux's inline code for bitmaps calls. */
#include <linux/bitmap.h>

#include "shim.h"

unsigned long _find_next_bit(const unsigned long *map, unsigned long bits, unsigned long start)
{
    while (start < bits && !(map[BIT_WORD(start)] & BIT_MASK(start)))
        start++;
    return min(start, bits);
}
SERVED(_find_next_bit);
