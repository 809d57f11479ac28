/* Logs every sample of the barometer's, and the first of each of the others. */
#include "abi/driver.h"
#include "bulkhead.h"

int main(void)
{
    enum { TOPICS = 3 };
    static const char *const names[TOPICS] = {"barometer", "secure", "native"};
    static struct bh_topic topics[TOPICS];
    struct bh_source *sources[TOPICS];
    bool is_logged[TOPICS] = {false};
    for (int index = 0; index < TOPICS; index++) {
        if (bh_subscribe(&topics[index], names[index]) < 0)
            return 1;
        sources[index] = &topics[index].source;
    }
    for (int index; (index = bh_wait(sources, TOPICS, BH_NEVER)) >= 0;) {
        struct bh_sample sample;
        if (bh_receive(&topics[index], &sample, sizeof sample, NULL) < 0 || is_logged[index])
            continue;
        bh_log("%s: %d %.4f, number %u", names[index], sample.raw[0], (double)sample.value[0],
               sample.sequence);
        is_logged[index] = index;
    }
    return 1;
}
