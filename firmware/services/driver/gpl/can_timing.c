// SPDX-License-Identifier: GPL-2.0
/* Divides a bit into quanta: the nearest rate, then the latest sample point that is not past the
 * one which CiA recommends, then the most quanta. Linux chooses in the same order. */
#include "can.h"

enum { PER_MILLE = 1000, TOLERANCE_PER_MILLE = 50 };

static u32 recommended_point(u32 bitrate)
{
    return bitrate <= 500000 ? 875 : bitrate <= 800000 ? 800 : 750;
}

/* `before` and `after` are the quanta on each side of the sample point, but the first of all. */
static struct can_bittiming timing_of(u32 clock_hz, u32 prescaler, u32 before, u32 after)
{
    u32 quanta = CAN_SYNC_SEG + before + after;
    return (struct can_bittiming){
        .bitrate = clock_hz / (prescaler * quanta),
        .sample_point = PER_MILLE * (quanta - after) / quanta,
        .prop_seg = before / 2,
        .phase_seg1 = before - before / 2,
        .phase_seg2 = after,
        .brp = prescaler,
    };
}

static bool is_better(const struct can_bittiming *one, const struct can_bittiming *best, u32 wanted)
{
    u32 error = abs_diff(one->bitrate, wanted), least = abs_diff(best->bitrate, wanted);
    return one->sample_point <= recommended_point(wanted) &&
           (error < least || (error == least && one->sample_point > best->sample_point));
}

bool can_find_timing(struct can_bittiming *timing, const struct can_bittiming_const *limits,
                     u32 clock_hz)
{
    u32 wanted = timing->bitrate, step = limits->brp_inc ?: 1;
    struct can_bittiming best = {0};
    for (u32 prescaler = roundup(limits->brp_min ?: 1, step); prescaler <= limits->brp_max;
         prescaler += step) {
        /* Only the two lengths on either side of the bit's can be the nearest. */
        u32 shorter = clock_hz / prescaler / wanted;
        for (u32 quanta = shorter; quanta <= shorter + 1; quanta++) {
            for (u32 after = limits->tseg2_min; after <= limits->tseg2_max; after++) {
                u32 before = quanta - CAN_SYNC_SEG - after;
                if (before < limits->tseg1_min || before > limits->tseg1_max)
                    continue;
                struct can_bittiming one = timing_of(clock_hz, prescaler, before, after);
                if (is_better(&one, &best, wanted))
                    best = one;
            }
        }
    }
    if ((u64)abs_diff(best.bitrate, wanted) * PER_MILLE / wanted > TOLERANCE_PER_MILLE)
        return false;
    best.tq = (u64)best.brp * NSEC_PER_SEC / clock_hz;
    best.sjw = min3(best.phase_seg1, best.phase_seg2 / 2, limits->sjw_max) ?: 1;
    *timing = best;
    return true;
}
