/* Sends each series of transfers, and times those that end here. */
#include "transfer.h"

static uint64_t pieces[MOST_PIECES][LARGE_BYTES / sizeof(uint64_t)];

/* Keeps within the rate of 800 messages a second. */
static void pace(unsigned count)
{
    sleep_into((count > 1 ? 20 : 2) * BH_MS, BH_MS / 2);
}

/* No two messages are alike, so one that is stale or only partly copied changes the checksum. */
static void fill(const struct series *series, uint64_t word)
{
    for (unsigned piece = 0; piece < series->count; piece++)
        for (size_t i = 0; i < series->size / sizeof word; i++)
            pieces[piece][i] = word += UINT64_C(0x9e3779b97f4a7c15);
}

static bool to_itself(uint8_t number, const struct series *series, struct link *link,
                      uint64_t *read)
{
    uint32_t bytes = series->size, wrong = 0;
    uint64_t began = stamp();
    for (unsigned piece = 0; piece < series->count; piece++) {
        wrong |= (uint32_t)bh_publish(&link->out, pieces[piece], bytes);
        wrong |= (uint32_t)bh_receive(&link->in, received, sizeof received, NULL) ^ bytes;
        *read = read_through(*read, bytes);
    }
    bh_note(NOTE_SAMPLE + number, (int64_t)(stamp() - began));
    return !wrong;
}

static bool to_another(uint8_t number, const struct series *series, struct link *link)
{
    int wrong = 0;
    uint64_t deadline_ns = bh_now_ns() + BH_SECOND, began = pieces[0][0] = stamp();
    for (unsigned piece = 0; piece < series->count; piece++)
        wrong |= bh_publish(&link->out, pieces[piece], series->size);
    if (series->way == WAY_AND_BACK) {
        wrong |= link_next(link, received, 0, deadline_ns);
        bh_note(NOTE_SAMPLE + number, (int64_t)(stamp() - began));
    }
    return !wrong;
}

static bool give_cue(struct link *link, uint8_t number, const struct series *series, bool is_last)
{
    struct cue cue = {number, (uint8_t)series->way, (uint8_t)series->count, is_last};
    pace(MOST_PIECES);
    return series->way == WAY_TO_ITSELF || bh_publish(&link->out, &cue, sizeof cue) == BH_OK;
}

static bool take(uint8_t number, const struct series *series)
{
    bool is_own = series->way == WAY_TO_ITSELF;
    struct link link = {0};
    bool right = link_open(&link, series->name, is_own ? series->name : "replies") &&
                 give_cue(&link, number, series, false);
    uint64_t sent = 0, read = 0;
    for (unsigned sample = 0; right && sample < series->samples; sample++) {
        fill(series, sent);
        pace(series->count);
        right =
            is_own ? to_itself(number, series, &link, &read) : to_another(number, series, &link);
        /* A receiver that ranks lower runs only now, and must not wait for the checksum. */
        bh_sleep_until(bh_now_ns() + (series->count > 1 ? 8 * BH_MS : BH_MS / 2));
        for (unsigned piece = 0; piece < series->count; piece++)
            sent = checksum(sent, pieces[piece], series->size);
    }
    right = right && give_cue(&link, number, series, true);
    pace(1);
    bh_note(NOTE_SENT + number, (int64_t)sent);
    if (is_own)
        bh_note(NOTE_READ + number, (int64_t)read);
    bh_topic_close(&link.out);
    bh_topic_close(&link.in);
    return right;
}

int main(void)
{
    return serve_orders(take);
}
