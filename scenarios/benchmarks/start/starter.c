/* Times the whole life of an enclave. Its partition ranks above this one, so it has run, ended and
 * been taken apart by the time that the start returns. */
#include "../orders.h"

#define PERIOD_NS (500 * BH_MS) /* as in the rules */

static bool take(uint8_t number, const struct series *series)
{
    for (unsigned sample = 0; sample < series->samples; sample++) {
        sleep_into(PERIOD_NS, BH_MS);
        bh_note(NOTE_BEGAN + number, 0);
        uint64_t began = stamp();
        int status = bh_start(series->name, BH_NEVER);
        bh_note(NOTE_SAMPLE + number, (int64_t)(stamp() - began));
        if (status != BH_OK)
            return false;
    }
    return true;
}

int main(void)
{
    return serve_orders(take);
}
