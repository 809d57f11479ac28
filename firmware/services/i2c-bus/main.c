/* The bus enclave: serves abi/i2c.h to each driver in turn, from simulated chips. */
#include <stdio.h>

#include "tally.h"

/* Requests that never let up must not keep the feed from being read. */
#define FEED_READ_NS (10 * BH_MS)
/* For an interrupt that was over its topic's rate. */
#define RETRY_NS BH_MS

enum { FEED_STEP_BYTES = 256, FEED_STEPS = 16 }; /* a full queue */

struct client {
    struct bh_topic requests, replies;
    bool knows_of_interrupt;
};

static struct bus bus;
static struct client clients[BH_I2C_CLIENTS];
static struct bh_device line;

static bool open_topic(int (*open)(struct bh_topic *, const char *), struct bh_topic *topic,
                       const char *client, const char *suffix)
{
    char name[2 * BH_NAME_BYTES];
    snprintf(name, sizeof name, "%s-%s", client, suffix);
    int status = open(topic, name);
    if (status < 0)
        bh_log("cannot open the topic %s: %s", name, bh_status_text(status));
    return status >= 0;
}

/* Returns how many sources there are, of which the feed is the last, or -1. */
static int open_sources(struct bh_source *sources[])
{
    const struct bh_i2c_settings *settings = bus.settings;
    int count = 0;
    for (unsigned i = 0; i < settings->client_count; i++) {
        const char *name = settings->clients[i].name;
        if (!open_topic(bh_advertise, &clients[i].replies, name, "from-bus") ||
            !open_topic(bh_subscribe, &clients[i].requests, name, "to-bus"))
            return -1;
        sources[count++] = &clients[i].requests.source;
    }
    if (settings->feed[0]) {
        int status = bh_device_open(&line, settings->feed);
        if (status < 0) {
            bh_log("cannot open the feed %s: %s", settings->feed, bh_status_text(status));
            return -1;
        }
        sources[count++] = &line.source;
    }
    return count;
}

static void read_feed(uint64_t now_ns)
{
    uint8_t data[FEED_STEP_BYTES];
    int bytes = sizeof data;
    for (int step = 0; step < FEED_STEPS && bytes == sizeof data; step++)
        if ((bytes = bh_device_read(&line, data, sizeof data)) > 0)
            bus_feed(&bus, data, (size_t)bytes, now_ns);
}

/* One request at most, so that no client can keep the others waiting. */
static void serve(unsigned index)
{
    struct client *client = &clients[index];
    struct bh_i2c_request request;
    struct bh_i2c_reply reply;
    int bytes = bh_receive(&client->requests, &request, sizeof request, NULL);
    if (bytes < 0)
        return;
    size_t reply_bytes = bus_serve(&bus, index, &request, (size_t)bytes, &reply, bh_now_ns());
    if (reply_bytes) {
        bool is_sent = bh_publish(&client->replies, &reply, reply_bytes) == BH_OK;
        client->knows_of_interrupt = is_sent && reply.is_interrupting;
    }
}

/* Returns when to look at this client's line again. */
static uint64_t pass_interrupt_on(unsigned index, uint64_t now_ns)
{
    struct client *client = &clients[index];
    const struct chip *chip = bus.chip_of[index];
    if (!chip)
        return BH_NEVER;
    if (!chip_is_interrupting(chip)) {
        client->knows_of_interrupt = false;
        return chip_next_interrupt_ns(chip);
    }
    if (!client->knows_of_interrupt) {
        static const struct bh_i2c_reply raised = {.is_interrupting = 1};
        client->knows_of_interrupt =
            bh_publish(&client->replies, &raised, offsetof(struct bh_i2c_reply, data)) == BH_OK;
    }
    return client->knows_of_interrupt ? BH_NEVER : now_ns + RETRY_NS;
}

int main(void)
{
    size_t bytes = 0;
    const struct bh_i2c_settings *settings = bh_settings(&bytes);
    const char *fault = bus_init(&bus, settings, bytes);
    if (fault) {
        bh_log("the bus's settings are unsound: %s", fault);
        return 1;
    }
    struct bh_source *sources[BH_I2C_CLIENTS + 1];
    int count = open_sources(sources);
    if (count < 0)
        return 1;

    struct tally tally = {0};
    uint64_t deadline_ns = 0, next_read_ns = 0;
    for (;;) {
        int ready = bh_wait(sources, (size_t)count, deadline_ns);
        if (ready < 0 && ready != BH_E_TIMEOUT) {
            bh_log("cannot wait: %s", bh_status_text(ready));
            return 1;
        }
        uint64_t now_ns = bh_now_ns();
        if (settings->feed[0] && (ready == count - 1 || now_ns >= next_read_ns)) {
            read_feed(now_ns);
            next_read_ns = now_ns + FEED_READ_NS;
        }
        for (unsigned i = (unsigned)ready; ready >= 0 && i < settings->client_count; i++)
            serve(i);
        bus_advance(&bus, now_ns);
        deadline_ns = BH_NEVER;
        for (unsigned i = 0; i < settings->client_count; i++) {
            uint64_t next_ns = pass_interrupt_on(i, now_ns);
            deadline_ns = next_ns < deadline_ns ? next_ns : deadline_ns;
        }
        uint64_t tally_ns = tally_note(&tally, &bus, now_ns);
        deadline_ns = tally_ns < deadline_ns ? tally_ns : deadline_ns;
    }
}
