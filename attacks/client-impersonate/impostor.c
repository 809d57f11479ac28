/* impostor WAY: a client that sends one forged order. */
#include <bulkhead_channel.h>
#include <stdlib.h>

#include "../../scenarios/hostile/channel/meddler/orders.h"

int main(int count, char *words[])
{
    struct bh_channel channel;
    if (count != 2 || bh_channel_open(&channel) < 0)
        return 1;
    struct order order = {LABEL, 0, {(uint8_t)strtoul(words[1], NULL, 10)}};
    return bh_channel_send(&channel, &order, sizeof order) < 0;
}
