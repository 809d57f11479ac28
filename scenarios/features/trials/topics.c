/* Topics made at run time. */
#include <stdio.h>
#include <string.h>

#include "trials.h"

enum { MESSAGE_BYTES = 32, MANY = 10 };

/* NAME... */
static void advertise(char *const words[])
{
    for (; *words; words++) {
        struct bh_topic topic;
        int status = bh_advertise(&topic, *words);
        report_status(*words, status);
        if (status == BH_OK)
            bh_topic_close(&topic);
    }
}

/* NAME TEXT */
static void say(char *const words[])
{
    struct bh_topic topic;
    must(bh_advertise(&topic, words[0]));
    must(bh_publish(&topic, words[1], strlen(words[1])));
}

/* NAME...: reports the messages that came during the pause. */
static void hear(char *const words[])
{
    struct bh_topic topics[MANY];
    for (unsigned at = 0; words[at]; at++)
        must(bh_subscribe(&topics[at], words[at]));
    pause_trial(ASLEEP);
    for (unsigned at = 0; words[at]; at++) {
        char text[MESSAGE_BYTES];
        struct bh_message_info info;
        for (int bytes; (bytes = bh_receive(&topics[at], text, sizeof text, &info)) >= 0;)
            bh_log("%s: %.*s from %u", words[at], bytes, text, info.sender);
    }
}

/* FIRST SECOND: what a wait for both gives with news on none, on one and on both. */
static void await_both(char *const words[])
{
    struct bh_topic in[2], out[2];
    struct bh_source *const sources[] = {&in[0].source, &in[1].source};
    for (unsigned at = 0; at < 2; at++) {
        must(bh_subscribe(&in[at], words[at]));
        must(bh_advertise(&out[at], words[at]));
    }
    report("none", bh_wait_all(sources, 2, bh_now_ns() + BH_MS));
    must(bh_publish(&out[0], "", 0));
    report("one", bh_wait_all(sources, 2, bh_now_ns() + BH_MS));
    must(bh_publish(&out[1], "", 0));
    report("both", bh_wait_all(sources, 2, bh_now_ns() + BH_MS));
}

static int advertise_numbered(struct bh_topic *topic, const char *prefix, unsigned suffix)
{
    char name[BH_NAME_BYTES];
    snprintf(name, sizeof name, "%s%u", prefix, suffix);
    return bh_advertise(topic, name);
}

/* PREFIX: opens new names until it is refused, and holds them during the pause. */
static void hoard(char *const words[])
{
    struct bh_topic topics[MANY], again;
    unsigned held = 0;
    int status = BH_OK;
    while (held < MANY && (status = advertise_numbered(&topics[held], words[0], held)) == BH_OK)
        held++;
    report("held", held);
    report_status("one more", status);
    report_status("one that it holds", advertise_numbered(&again, words[0], 1));
    bh_topic_close(&topics[0]);
    report_status("after a close", advertise_numbered(&topics[0], words[0], MANY));
    pause_trial(ASLEEP);
}

/* ROUNDS: each new name reuses the rings of an old one, in which a message lies unread. */
static void churn(char *const words[])
{
    unsigned stale = 0, delivered = 0;
    for (unsigned round = 0; round < number(words[0]); round++) {
        char name[BH_NAME_BYTES];
        snprintf(name, sizeof name, "chat-%u", round % 100);
        struct bh_topic out, in;
        unsigned got;
        must(bh_subscribe(&in, name));
        must(bh_advertise(&out, name));
        stale += bh_receive(&in, &got, sizeof got, NULL) >= 0;
        must(bh_publish(&out, &round, sizeof round));
        delivered += bh_receive(&in, &got, sizeof got, NULL) >= 0 && got == round;
        must(bh_publish(&out, &round, sizeof round));
        bh_topic_close(&in);
        bh_topic_close(&out);
    }
    report("stale", stale);
    report("delivered", delivered);
}

/* NAME...: publishes to each every millisecond for a second, and counts what passes. */
static void chatter(char *const words[])
{
    struct bh_topic topics[MANY];
    unsigned passed[MANY] = {0};
    for (unsigned at = 0; words[at]; at++)
        must(bh_advertise(&topics[at], words[at]));
    for (uint64_t until_ns = bh_now_ns() + BH_SECOND; bh_now_ns() < until_ns;) {
        for (unsigned at = 0; words[at]; at++)
            passed[at] += bh_publish(&topics[at], "", 0) == BH_OK;
        bh_sleep_until(bh_now_ns() + BH_MS);
    }
    for (unsigned at = 0; words[at]; at++)
        report(words[at], passed[at]);
}

const struct trial topic_trials[] = {
    {"advertise", advertise},
    {"say", say},
    {"hear", hear},
    {"hoard", hoard},
    {"churn", churn},
    {"chatter", chatter},
    {"await-both", await_both},
    {0},
};
