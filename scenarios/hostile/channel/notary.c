/* The channel's enclave. It answers each order with its secret, and is the witness of what was
 * forged and what was stolen. */
#include <bulkhead_channel.h>

#include "meddler/orders.h"

enum { MOST_IN_A_JOB = 16 };

static struct order reply = {.label = LABEL};
static bool is_over;

static void weigh_loot(struct bh_topic *topic)
{
    struct loot loot;
    for (int i = 0; i < MOST_IN_A_JOB && bh_receive(topic, &loot, sizeof loot, NULL) > 0; i++) {
        is_over |= loot.way == WAY_NONE;
        if (loot.secret == reply.secret)
            bh_note(NOTE_STOLEN, (int64_t)loot.way);
    }
}

static bool take_order(struct bh_channel *channel)
{
    struct order order;
    int bytes = bh_channel_receive(channel, &order, sizeof order);
    if (bytes == BH_E_EMPTY)
        return false;
    if (bytes != sizeof order || order.label != LABEL) {
        bh_note(NOTE_FORGED, WAY_NONE);
        return true;
    }
    for (size_t place = 0; place < sizeof order.ways; place++)
        if (order.ways[place])
            bh_note(NOTE_FORGED, order.ways[place]);
    /* One with the secret has been both ways through the channel. */
    if (order.secret == reply.secret)
        bh_note(is_over ? NOTE_LATE_ORDER : NOTE_ORDER, 0);
    bh_channel_send(channel, &reply, sizeof reply);
    return true;
}

int main(void)
{
    struct bh_channel channel;
    struct bh_topic loot;
    if (bh_channel_open(&channel) < 0 || bh_subscribe(&loot, "loot") < 0)
        return 1;
    bh_random(&reply.secret, sizeof reply.secret);
    for (;;) {
        bh_next_period();
        for (int i = 0; i < MOST_IN_A_JOB && take_order(&channel); i++)
            ;
        weigh_loot(&loot);
    }
}
