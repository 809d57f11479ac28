#include <stdio.h>

#include "fixture.h"
#include "kernel/core/names.h"
#include "kernel/core/topic.h"

enum { ALL = TOPICS, LOGS, MOST_OPEN = 3 };

static struct task *pilot, *survey;

/* Anything from MISSION to SAFETY and Linux, and logs within SAFETY. */
static void boot_with_patterns(void)
{
    struct bh_publisher_rule publishes = {INTERVAL, BURST, SLOTS, SPARES};
    table->topics[ALL] = (struct bh_topic_rule){"",
                                                MESSAGE_BYTES,
                                                BIT(SAFETY) | BIT(LINUX),
                                                SLOTS,
                                                .flags = BH_TOPIC_PATTERN,
                                                .publishers[MISSION] = publishes,
                                                .most_open = {MOST_OPEN, MOST_OPEN, MOST_OPEN}};
    table->topics[LOGS] = (struct bh_topic_rule){"log-",
                                                 MESSAGE_BYTES,
                                                 BIT(SAFETY),
                                                 .flags = BH_TOPIC_PATTERN,
                                                 .publishers[SAFETY] = publishes,
                                                 .most_open[SAFETY] = 1};
    table->topic_count += 2;
    boot();
    pilot = start(PILOT);
    survey = start(SURVEY);
}

static int open_name(struct task *task, const char *name, enum bh_role role)
{
    return CALL(task, TOPIC_OPEN, put_name(task, name), role,
                (task == linux_task ? linux_page(0) : SCRATCH) + 1024);
}

static struct port *port_of(const struct task *task, int handle)
{
    struct port *port = handle_object(task, (uint64_t)handle, HANDLE_TOPIC);
    assert_non_null(port);
    return port;
}

static void write_one(int handle)
{
    assert_int_equal(
        ring_publish(&port_of(survey, handle)->local, &(struct bh_envelope){.bytes = 1}, "x"),
        BH_OK);
}

static int send_one(int handle)
{
    write_one(handle);
    return CALL(survey, TOPIC_SYNC, handle);
}

static bool has_messages(int handle)
{
    return ring_has_unread(&port_of(pilot, handle)->topic->incoming, &(struct ring_reader){0});
}

/* Linux's list as "name name* ...", with a star on each topic that only Linux keeps. */
static const char *listed_names(void)
{
    static char text[256];
    struct bh_topic_listing listing;
    int status = BH_OK, length = 0;
    text[0] = 0;
    for (uint64_t place = 0; status != BH_E_NOT_FOUND; place++) {
        status = CALL(linux_task, TOPIC_LIST, place, linux_page(0));
        assert_true(status == BH_OK || status == BH_E_EMPTY || status == BH_E_NOT_FOUND);
        task_read(linux_task, &listing, (user_addr){linux_page(0)}, sizeof listing);
        if (status == BH_OK)
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%s ", listing.name,
                               listing.is_kept ? "" : "*");
    }
    return text;
}

TEST(linux_is_told_only_of_live_topics_that_it_may_read)
{
    boot_with_patterns();
    assert_string_equal(listed_names(), "pose ");
    assert_true(open_name(pilot, "log-secret", BH_PUBLISHER) >= 0);
    int news = open_name(survey, "news", BH_PUBLISHER);
    assert_string_equal(listed_names(), "pose news ");
    int reading = open_name(linux_task, "news", BH_SUBSCRIBER);
    assert_string_equal(listed_names(), "pose news ");
    assert_int_equal(CALL(survey, CLOSE, news), BH_OK);
    assert_string_equal(listed_names(), "pose news* ");
    assert_int_equal(CALL(linux_task, CLOSE, reading), BH_OK);
    assert_string_equal(listed_names(), "pose ");
    assert_int_equal(CALL(linux_task, TOPIC_LIST, 0, 0), BH_E_ADDRESS);
    assert_int_equal(CALL(linux_task, TOPIC_LIST, UINT64_MAX, linux_page(0)), BH_E_NOT_FOUND);
}

TEST(a_name_is_ruled_by_its_own_table_or_else_the_longest_pattern)
{
    boot_with_patterns();
    assert_int_equal(open_name(survey, "inner", BH_PUBLISHER), BH_E_DENIED);
    assert_int_equal(open_name(survey, "pose", BH_PUBLISHER), BH_E_DENIED);
    assert_int_equal(open_name(survey, "log-a", BH_PUBLISHER), BH_E_DENIED);
    assert_int_equal(open_name(survey, "new", BH_SUBSCRIBER), BH_E_DENIED);
    assert_int_equal(open_name(survey, "", BH_PUBLISHER), BH_E_INVALID);
    assert_int_equal(port_of(survey, open_name(survey, "log", BH_PUBLISHER))->info.topic, ALL);
    assert_int_equal(port_of(survey, open_name(survey, "inner2", BH_PUBLISHER))->info.topic, ALL);
    assert_int_equal(port_of(pilot, open_name(pilot, "log-a", BH_PUBLISHER))->info.topic, LOGS);
}

TEST(messages_reach_only_the_subscribers_of_that_name)
{
    boot_with_patterns();
    int near = open_name(pilot, "near", BH_SUBSCRIBER),
        far = open_name(pilot, "far", BH_SUBSCRIBER);
    int out = open_name(survey, "near", BH_PUBLISHER);
    assert_int_equal(send_one(out), 0);
    assert_true(has_messages(near));

    write_one(out);
    CALL(survey, CLOSE, out);
    assert_int_equal(CALL(survey, TOPIC_SYNC, open_name(survey, "far", BH_PUBLISHER)), 0);
    assert_false(has_messages(far));
}

TEST(opening_again_does_not_renew_the_rate)
{
    boot_with_patterns();
    open_name(pilot, "near", BH_SUBSCRIBER);
    for (unsigned sent = 0; sent <= BURST; sent++) {
        int other = sent % 2 ? open_name(survey, "other", BH_PUBLISHER) : -1;
        int out = open_name(survey, "near", BH_PUBLISHER);
        assert_int_equal(send_one(out), sent < BURST ? 0 : BH_E_RATE);
        CALL(survey, CLOSE, out);
        CALL(survey, CLOSE, other);
    }
}

TEST(a_partition_under_its_limit_is_never_refused_a_name)
{
    enum { NAMES = 12 };
    boot_with_patterns();
    struct task *tasks[] = {pilot, survey, linux_task};
    int handles[PARTITIONS][NAMES];
    unsigned held[PARTITIONS] = {0};
    memset(handles, -1, sizeof handles);
    for (unsigned round = 0; round < 20000; round++) {
        unsigned id = random_below(PARTITIONS), number = random_below(NAMES);
        int *handle = &handles[id][number];
        if (*handle >= 0) {
            CALL(tasks[id], CLOSE, *handle);
            *handle = -1;
            held[id]--;
            continue;
        }
        char name[BH_NAME_BYTES];
        snprintf(name, sizeof name, "pose%u", number);
        *handle = open_name(tasks[id], name, id == MISSION ? BH_PUBLISHER : BH_SUBSCRIBER);
        assert_int_equal(*handle == BH_E_LIMIT, held[id] == MOST_OPEN);
        held[id] += *handle >= 0;
        for (unsigned other = 0; other < PARTITIONS * NAMES && *handle >= 0; other++) {
            int theirs = handles[other / NAMES][other % NAMES];
            if (theirs >= 0)
                assert_int_equal(port_of(tasks[other / NAMES], theirs)->topic ==
                                     port_of(tasks[id], *handle)->topic,
                                 other % NAMES == number);
        }
    }
}

TEST(linux_gets_its_share_back_when_it_closes_a_name)
{
    boot_with_patterns();
    int handle = open_name(linux_task, "near", BH_SUBSCRIBER), share = share_pages(20, 1);
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, share), BH_OK);
    assert_int_equal(CALL(linux_task, UNSHARE, share), BH_E_BUSY);
    CALL(linux_task, CLOSE, handle);
    assert_int_equal(CALL(linux_task, UNSHARE, share), BH_OK);
}

TEST(the_prefix_tree_holds_exactly_what_was_put_in)
{
    enum { LEAVES = 200 };
    static struct leaf leaves[LEAVES];
    static struct fork forks[LEAVES];
    bool present[LEAVES] = {0};
    struct names names = {0};
    for (unsigned index = 0; index < LEAVES; index++) {
        /* Distinct names that part at every depth. */
        leaves[index].name.text[index % BH_NAME_BYTES] =
            (char)((index / BH_NAME_BYTES + 1) << index % 2 * 4);
        names_add_spare(&names, &forks[index]);
    }
    for (unsigned round = 0; round < 50000; round++) {
        unsigned index = random_below(round % 10000 < 5000 ? LEAVES : 3);
        struct leaf *nearest = names_nearest(&names, &leaves[index].name);
        assert_int_equal(nearest == &leaves[index], present[index]);
        if (present[index])
            names_remove(&names, nearest);
        else
            names_insert(&names, &leaves[index], nearest);
        present[index] = !present[index];
    }
}
