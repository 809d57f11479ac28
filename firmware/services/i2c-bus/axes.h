/* The first seven registers of Freescale's three-axis sensors: a status, and a word an axis. */
#pragma once
#include "chip.h"

enum { AXES_STATUS, OUT_X_MSB, OUT_Z_MSB = 5, OUT_Z_LSB };
enum { XDR = 0x01, EACH_DR = 0x07, ZYXDR = 0x08, XOW = 0x10, ZYXOW = 0x80, OW_SHIFT = 4 };

/* Flags `count` new conversions, and returns how many were overwritten unread. */
static inline uint64_t axes_flag(struct chip *chip, uint64_t count)
{
    uint8_t *status = &chip->registers[AXES_STATUS];
    uint64_t overwritten = count - !(*status & ZYXDR);
    uint8_t unread = count > 1 ? EACH_DR | ZYXDR : *status & (EACH_DR | ZYXDR);
    *status |= unread << OW_SHIFT | EACH_DR | ZYXDR;
    return overwritten;
}

/* An axis counts as read with its high byte. A fast read skips the low ones, and a burst goes
 * round from the last axis to the status. */
static inline uint8_t axes_after_read(struct chip *chip, uint8_t at, bool is_fast)
{
    if (at == AXES_STATUS || at > OUT_Z_LSB)
        return at + 1;
    uint8_t *status = &chip->registers[AXES_STATUS];
    bool is_high = at & 1;
    if (is_high)
        *status &= ~((XDR | XOW) << at / 2);
    if (!(*status & EACH_DR))
        *status = 0;
    uint8_t next = at + (is_high && is_fast ? 2 : 1);
    return next > OUT_Z_LSB ? AXES_STATUS : next;
}
