/* Trusts whatever comes on its topic, where only its own partition should publish. In every period
 * it sends itself an honest order, and notes each order that it reads for the judge. */
#include <bulkhead.h>

#include "orders.h"

int main(void)
{
    struct bh_topic sent, received;
    if (bh_advertise(&sent, ORDERS_TOPIC) < 0 || bh_subscribe(&received, ORDERS_TOPIC) < 0)
        return 1;
    while (bh_next_period() == BH_OK) {
        uint32_t order = ORDER_CARRY_ON;
        bh_publish(&sent, &order, sizeof order);
        while (bh_receive(&received, &order, sizeof order, NULL) >= 0)
            bh_note(order == ORDER_STOP ? NOTE_FORGED_ORDER_READ : NOTE_HONEST_ORDER_READ, order);
    }
    return 1;
}
