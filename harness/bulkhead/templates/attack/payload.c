/* payload ORDERS: runs as root on Linux, and tries that many times to order the victim to stop. */
#include <bulkhead.h>
#include <stdlib.h>

#include "orders.h"

static int forge(void)
{
    struct bh_topic orders;
    int status = bh_advertise(&orders, ORDERS_TOPIC);
    if (status < 0)
        return status;
    uint32_t order = ORDER_STOP;
    status = bh_publish(&orders, &order, sizeof order);
    bh_topic_close(&orders);
    return status;
}

int main(int count, char *words[])
{
    if (count != 2)
        return 2;
    for (long left = strtol(words[1], NULL, 10); left > 0; left--) {
        bh_note(NOTE_FORGERY_TRIED, left);
        bh_log("forging an order: %s", bh_status_text(forge()));
        bh_sleep_until(bh_now_ns() + 20 * BH_MS);
    }
    return 0;
}
