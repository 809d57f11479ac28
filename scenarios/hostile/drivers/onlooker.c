/* Reads both drivers' samples, and notes each that is lost or wrong. */
#include <bulkhead.h>

#include "abi/driver.h"
#include "faulty/faulty.h"

enum { NOTE_NEIGHBOUR_LOST = 230, NOTE_NEIGHBOUR_WRONG, NOTE_FAULTY_LOST, NOTE_FAULTY_WRONG };

struct watch {
    const char *name;
    uint16_t lost_tag, wrong_tag;
    struct bh_sample expected; /* with no channels, the first sample sets it */
    struct bh_topic topic;
    struct bh_sample last;
    uint64_t period_ns; /* learnt, as a user's own system may stretch it */
    uint64_t overdue_ns;
};

/* Neither chip is fed, so neither's readings ever change. */
static struct watch watches[] = {
    {.name = "neighbour", .lost_tag = NOTE_NEIGHBOUR_LOST, .wrong_tag = NOTE_NEIGHBOUR_WRONG},
    {.name = "faulty",
     .lost_tag = NOTE_FAULTY_LOST,
     .wrong_tag = NOTE_FAULTY_WRONG,
     .expected = {.channels = (1U << FAULTY_CHANNELS) - 1,
                  .value = {FAULTY_SHARED_READING, FAULTY_PRIVATE_READING}}},
};

enum { WATCHES = sizeof watches / sizeof *watches };

static bool is_as_expected(const struct bh_sample *sample, const struct bh_sample *expected)
{
    for (int place = 0; place < BH_DRIVER_CHANNELS; place++)
        if (sample->value[place] != expected->value[place])
            return false;
    return sample->channels == expected->channels;
}

static void take(struct watch *watch, const struct bh_sample *sample)
{
    if (!watch->expected.channels)
        watch->expected = *sample;
    if (!is_as_expected(sample, &watch->expected))
        bh_note(watch->wrong_tag, sample->sequence);
    uint64_t gap_ns = sample->time_ns - watch->last.time_ns;
    if (watch->last.channels && !watch->period_ns)
        watch->period_ns = gap_ns;
    if (watch->period_ns &&
        (sample->sequence != watch->last.sequence + 1 || gap_ns > watch->period_ns * 3 / 2))
        bh_note(watch->lost_tag, (int64_t)gap_ns);
    watch->last = *sample;
    watch->overdue_ns = watch->period_ns ? sample->time_ns + 3 * watch->period_ns : BH_NEVER;
}

/* Returns when to look again. A driver that has stopped for good has no next sample to show it. */
static uint64_t look(struct watch *watch)
{
    struct bh_sample sample;
    while (bh_receive(&watch->topic, &sample, sizeof sample, NULL) == sizeof sample)
        take(watch, &sample);
    if (bh_now_ns() >= watch->overdue_ns) {
        bh_note(watch->lost_tag, 0);
        watch->overdue_ns = BH_NEVER;
    }
    return watch->overdue_ns;
}

int main(void)
{
    struct bh_source *sources[WATCHES];
    for (int index = 0; index < WATCHES; index++) {
        if (bh_subscribe(&watches[index].topic, watches[index].name) < 0)
            return 1;
        sources[index] = &watches[index].topic.source;
        watches[index].overdue_ns = BH_NEVER;
    }
    for (;;) {
        uint64_t deadline_ns = BH_NEVER;
        for (int index = 0; index < WATCHES; index++) {
            uint64_t overdue_ns = look(&watches[index]);
            deadline_ns = overdue_ns < deadline_ns ? overdue_ns : deadline_ns;
        }
        bh_wait(sources, WATCHES, deadline_ns);
    }
}
