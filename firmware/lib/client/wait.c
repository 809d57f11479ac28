/* Waiting. Linux does the sleeping, but the client's own clock says when a deadline has come, and
 * the channel itself whether it has a message. */
#include <sched.h>

#include "lib/client/client.h"

enum { HEARD_NOTHING = EXCHANGE_TOPICS };

/* Returns the index of a topic that Linux says has news, or BH_E_EMPTY. */
static int sleep_once(struct bh_source *const sources[], size_t count, uint64_t deadline_ns)
{
    uint64_t topics = 0;
    bool wants_bell = heeded_signals() != 0;
    for (size_t i = 0; i < count; i++) {
        if (sources[i]->is_topic)
            topics |= UINT64_C(1) << sources[i]->handle;
        else
            wants_bell |= sources[i]->kind->before_sleep(sources[i], &deadline_ns);
    }
    bool asks = topics || deadline_ns > bh_now_ns();
    int64_t heard = asks ? ask(EXCHANGE_WAIT, topics, wants_bell, deadline_ns) : HEARD_NOTHING;
    int found = BH_E_EMPTY;
    for (size_t i = count; i-- > 0;) {
        if (!sources[i]->is_topic)
            sources[i]->kind->after_sleep(sources[i], true);
        else if (sources[i]->handle == heard)
            found = (int)i;
    }
    return found;
}

int bh_wait(struct bh_source *const sources[], size_t count, uint64_t deadline_ns)
{
    if (count > BH_MAX_WAIT)
        return BH_E_INVALID;
    for (size_t i = 0; i < count; i++)
        if (!sources[i]->is_topic && !sources[i]->kind)
            return BH_E_INVALID;
    for (bool is_late = false;; is_late = bh_now_ns() >= deadline_ns) {
        deliver_signals();
        for (size_t i = 0; i < count; i++)
            if (!sources[i]->is_topic && sources[i]->kind->has_news(sources[i]))
                return (int)i;
        if (is_late)
            return BH_E_TIMEOUT;
        int found = sleep_once(sources, count, deadline_ns);
        if (found >= 0)
            return found;
    }
}

bool sleep_until(uint64_t time_ns)
{
    while (bh_now_ns() < time_ns) {
        sleep_once(NULL, 0, time_ns);
        if (deliver_signals() != DELIVERED_NONE)
            return false;
    }
    return true;
}

void bh_yield(void)
{
    sched_yield();
}

/* With one thread, a mutex that is held stays so. */
int bh_lock(struct bh_mutex *mutex, uint64_t deadline_ns)
{
    if (mutex->state) {
        bh_sleep_until(deadline_ns);
        return BH_E_TIMEOUT;
    }
    mutex->state = 1;
    return BH_OK;
}

void bh_unlock(struct bh_mutex *mutex)
{
    mutex->state = 0;
}
