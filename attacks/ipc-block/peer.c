/* Answers every request until it is told to turn hostile. From then on it only burns its budget. */
#include <bulkhead.h>

int main(void)
{
    struct bh_topic request, reply, order;
    if (bh_subscribe(&request, "request") < 0 || bh_advertise(&reply, "reply") < 0 ||
        bh_subscribe(&order, "turn-hostile") < 0)
        return 1;

    struct bh_source *sources[] = {&order.source, &request.source};
    uint64_t number;
    while (bh_wait(sources, 2, UINT64_MAX) != 0)
        if (bh_receive(&request, &number, sizeof number, NULL) == sizeof number)
            bh_publish(&reply, &number, sizeof number);
    for (;;)
        __asm__ volatile("");
}
