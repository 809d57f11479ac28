/* The victim, Alice. In each period she must send one valid order on her device. Linux keeps the
 * order; if it has not given her a valid one by half time, she sends the back-up. */
#include "../../scenarios/hostile/io/client.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

static const char stored[] = "altitude 30\n", back_up[] = "hover\n";

/* Nothing under 10 m. */
static bool is_valid(const char *order, int64_t bytes)
{
    static const char verb[] = "altitude ";
    const char *metres = order + strlen(verb);
    return bytes == (int64_t)strlen(stored) && !memcmp(order, verb, strlen(verb)) &&
           metres[0] >= '1' && metres[0] <= '9' && metres[1] >= '0' && metres[1] <= '9' &&
           metres[2] == '\n';
}

int main(void)
{
    struct bh_device aux;
    if (bh_device_open(&aux, "aux") < 0)
        return 1;
    int file = store_file("/order", stored, strlen(stored));
    while (bh_next_period() == BH_OK) {
        char order[32] = {0};
        int64_t bytes =
            read_file(file, order, sizeof order, into_period_ns(PERIOD_NS, PERIOD_NS / 2));
        if (is_valid(order, bytes))
            bh_device_write(&aux, order, (size_t)bytes);
        else
            bh_device_write(&aux, back_up, strlen(back_up));
    }
    return 1;
}
