/* `order ROW SIDE SEED WORK`: has that side's worker take its samples, and prints them. */
#include "order.h"

#include <bulkhead.h>

#include "sample.h"

enum { ROW = 1, SIDE, SEED, WORK, WORDS };

static const uint64_t PATIENCE_NS = 10 * BH_SECOND;

int main(int count, char *words[])
{
    static struct bh_topic orders, lines;
    static char text[SAMPLES_A_SIDE * LINE_BYTES];
    if (count != WORDS || bh_advertise(&orders, "orders") < 0 || bh_subscribe(&lines, "lines") < 0)
        return EXIT_FAILURE;
    struct order order = {.seed = (uint32_t)strtoul(words[SEED], NULL, 10)};
    snprintf(order.side, sizeof order.side, "%s", words[SIDE]);
    snprintf(order.row, sizeof order.row, "%s", words[ROW]);
    snprintf(order.work, sizeof order.work, "%s", words[WORK]);

    int status = BH_OK, length = 0;
    for (int sample = 0; sample < SAMPLES_A_SIDE && status >= 0; sample++) {
        status = bh_publish(&orders, &order, sizeof order);
        if (status >= 0)
            status = bh_wait((struct bh_source *[]){&lines.source}, 1, bh_now_ns() + PATIENCE_NS);
        if (status >= 0)
            status = bh_receive(&lines, text + length, LINE_BYTES - 1, NULL);
        length += status > 0 ? status : 0;
    }
    fputs(text, stdout);
    if (status < 0)
        printf("failed %s %s %s\n", order.row, order.side, bh_status_text(status));
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
