/* Publishes on `mavlink` the messages that its settings hold. */
#include <bulkhead.h>

struct script {
    uint32_t start_ms;
    uint32_t jobs_between; /* one batch and the next */
    uint32_t batch;
    uint32_t count;
    uint8_t messages[]; /* each after its size, as two bytes with the low one first */
};

int main(void)
{
    size_t bytes = 0;
    const struct script *script = bh_settings(&bytes);
    struct bh_topic topic;
    if (bytes < sizeof *script || bh_advertise(&topic, "mavlink") < 0)
        return 1;
    bh_sleep_until(script->start_ms * BH_MS);

    const uint8_t *next = script->messages;
    uint32_t published = 0;
    for (uint32_t i = 0; i < script->count; i++) {
        for (uint32_t job = 0; i % script->batch == 0 && job < script->jobs_between; job++)
            bh_next_period();
        size_t size = next[0] | (size_t)next[1] << 8;
        published += bh_publish(&topic, next + 2, size) == BH_OK;
        next += 2 + size;
    }
    bh_log("published %u", published);
    for (;;)
        bh_next_period();
}
