/* Apart from topic.c, as a channel's client has its own bh_wait. */
#include "bulkhead.h"

int bh_wait_all(struct bh_source *const sources[], size_t count, uint64_t deadline_ns)
{
    /* News stays until the caller reads it, so the order does not matter. */
    for (size_t i = 0; i < count; i++) {
        int status = bh_wait(&sources[i], 1, deadline_ns);
        if (status < 0)
            return status;
    }
    return BH_OK;
}
