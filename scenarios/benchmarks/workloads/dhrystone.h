/* Systems code in Dhrystone's manner: records, strings, branches, arrays and small calls. */
#pragma once
#include <string.h>

#include "common.h"

enum { LABEL_BYTES = 31, GRADES = 4 };

struct record {
    struct record *next;
    uint32_t grade, amount;
    char label[LABEL_BYTES];
};

OPAQUE static uint32_t dhrystone_amount(uint32_t grade, uint32_t amount, uint32_t operand)
{
    switch (grade) {
    case 0:
        return amount + operand;
    case 1:
        return amount * 5 - operand;
    case 2:
        return amount / (operand % 7 + 1);
    default:
        return amount ^ operand;
    }
}

OPAQUE static void dhrystone_inherit(struct record *heir, const struct record *from)
{
    struct record *next = heir->next;
    *heir = *from;
    heir->next = next;
}

OPAQUE static uint32_t dhrystone_rank(const char *label, const char *rival)
{
    int order = strcmp(label, rival);
    return order < 0 ? 1 : order > 0 ? 2 : 3;
}

OPAQUE static uint32_t dhrystone_enter(uint32_t table[][DHRYSTONE_SIDE], uint32_t row,
                                       uint32_t amount)
{
    uint32_t total = 0;
    table[row][amount % DHRYSTONE_SIDE] += amount;
    for (unsigned column = 0; column < DHRYSTONE_SIDE; column++)
        total += table[row][column];
    return total;
}

static uint64_t dhrystone(uint32_t seed)
{
    uint32_t table[DHRYSTONE_SIDE][DHRYSTONE_SIDE] = {0}, state = seed;
    struct record records[2] = {{.next = &records[1]}, {.next = &records[0]}}, *last = records;
    memset(last->label, 'm', LABEL_BYTES - 1);
    uint64_t checksum = seed;
    for (unsigned pass = 0; pass < DHRYSTONE_PASSES; pass++, last = last->next) {
        struct record *heir = last->next;
        uint32_t operand = draw(&state);
        dhrystone_inherit(heir, last);
        heir->label[operand % (LABEL_BYTES - 1)] = (char)('a' + (operand >> 8) % 26);
        heir->grade = (last->grade + dhrystone_rank(heir->label, last->label)) % GRADES;
        heir->amount = dhrystone_amount(heir->grade, last->amount, operand);
        checksum = fold(checksum, dhrystone_enter(table, pass % DHRYSTONE_SIDE, heir->amount));
    }
    return checksum;
}
