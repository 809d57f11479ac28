#include "lib/ring/ring.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "abi/status.h"
#include "unit.h"

enum { SLOTS = 8, SPARES = 3, WORDS = 5, MESSAGE_BYTES = WORDS * sizeof(uint64_t) };

static struct ring ring;
static struct ring_reader reader;

/* On the heap and of the exact size, so that ASan sees any access beyond it. */
static void make_ring(struct ring_shape shape)
{
    free(ring.header);
    ring_attach(&ring, calloc(1, ring_bytes(shape)), shape);
    reader = (struct ring_reader){0};
}

static void make_usual_ring(void)
{
    make_ring((struct ring_shape){SLOTS, SPARES, MESSAGE_BYTES});
}

/* Every word holds the value, so a torn message shows. */
static int try_publish(uint32_t sender, uint64_t value)
{
    uint64_t words[WORDS] = {value, value, value, value, value};
    return ring_publish(&ring, &(struct bh_envelope){value, sizeof words, sender}, words);
}

static void publish(uint64_t value)
{
    assert_int_equal(try_publish(0, value), BH_OK);
}

static int try_read(struct bh_envelope *envelope)
{
    uint64_t words[WORDS];
    int result = ring_read(&ring, &reader, envelope, words, sizeof words);
    for (unsigned i = 0; result >= 0 && i < WORDS; i++)
        assert_int_equal(words[i], envelope->sent_ticks);
    return result;
}

static void expect(uint64_t value)
{
    struct bh_envelope envelope = {0};
    assert_true(ring_has_unread(&ring, &reader));
    assert_int_equal(try_read(&envelope), MESSAGE_BYTES);
    assert_int_equal(envelope.sent_ticks, value);
}

static void expect_status(int status)
{
    assert_int_equal(try_read(&(struct bh_envelope){0}), status);
}

TEST(zeroed_memory_is_an_empty_ring)
{
    make_usual_ring();
    assert_false(ring_has_unread(&ring, &reader));
    expect_status(BH_E_EMPTY);
}

TEST(a_message_of_any_size_arrives_whole_and_touches_nothing_beyond)
{
    enum { MOST_BYTES = 2100, UNTOUCHED = 0xff };
    make_ring((struct ring_shape){SLOTS, SPARES, MOST_BYTES});
    for (uint32_t bytes = 0; bytes <= MOST_BYTES; bytes++) {
        /* Unaligned, and ending where the sanitizer watches. */
        uint8_t *sent = malloc(bytes + 1), got[MOST_BYTES + 2];
        for (uint32_t at = 1; at <= bytes; at++)
            sent[at] = (at + bytes) % 251;
        memset(got, UNTOUCHED, sizeof got);
        struct bh_envelope envelope = {.bytes = bytes};
        assert_int_equal(ring_publish(&ring, &envelope, sent + 1), BH_OK);
        assert_int_equal(ring_read(&ring, &reader, &envelope, got + 1, MOST_BYTES), bytes);
        assert_memory_equal(got + 1, sent + 1, bytes);
        assert_int_equal(got[0] & got[bytes + 1], UNTOUCHED);
        free(sent);
    }
}

TEST(messages_keep_their_order_over_many_laps)
{
    make_usual_ring();
    for (uint64_t sent = 0, read = 0; read < 1000;) {
        for (uint64_t batch = random_below(SLOTS + 1); batch; batch--)
            publish(sent++);
        while (read < sent)
            expect(read++);
        expect_status(BH_E_EMPTY);
    }
    assert_int_equal(reader.lost, 0);
}

TEST(a_lapped_reader_moves_to_the_oldest_message_and_counts_its_loss)
{
    for (uint64_t lost = 1; lost < 30; lost++) {
        make_usual_ring();
        for (uint64_t value = 0; value < lost + SLOTS; value++)
            publish(value);
        expect_status(BH_E_BUSY);
        assert_int_equal(reader.lost, lost);
        for (uint64_t value = lost; value < lost + SLOTS; value++)
            expect(value);
    }
}

TEST(a_reader_joins_after_the_newest_message_and_writes_nothing)
{
    make_usual_ring();
    publish(1);
    ring_join(&ring, &reader);
    expect_status(BH_E_EMPTY);
    publish(2);
    uint8_t before[1024];
    assert_true(ring_bytes(ring.shape) <= sizeof before);
    memcpy(before, ring.header, ring_bytes(ring.shape));
    expect(2);
    assert_memory_equal(ring.header, before, ring_bytes(ring.shape));
}

TEST(a_message_too_large_is_refused_or_passed_over)
{
    make_usual_ring();
    uint8_t bytes[MESSAGE_BYTES + 1] = {0};
    struct bh_envelope envelope = {.bytes = sizeof bytes};
    assert_int_equal(ring_publish(&ring, &envelope, bytes), BH_E_SIZE);
    publish(1);
    publish(2);
    assert_int_equal(ring_read(&ring, &reader, &envelope, bytes, MESSAGE_BYTES - 1), BH_E_SIZE);
    assert_true(is_all(bytes, 0, sizeof bytes));
    expect(2);
}

TEST(a_publisher_that_dies_with_a_draft_costs_one_spare)
{
    make_usual_ring();
    struct ring_draft draft;
    for (unsigned dead = 0; dead < SPARES; dead++) {
        for (uint64_t value = 0; value < 20; value++) {
            publish(value);
            expect(value);
        }
        assert_int_equal(ring_reserve(&ring, &draft), BH_OK);
        memset(draft.payload, 0xdd, MESSAGE_BYTES);
        expect_status(BH_E_EMPTY);
    }
    assert_int_equal(try_publish(0, 1), BH_E_BUSY);
    ring_cancel(&ring, &draft);
    publish(1);
    expect(1);
}

TEST(a_publisher_that_dies_before_it_moves_the_head_holds_nobody_up)
{
    make_usual_ring();
    publish(1);
    ring.header->head--;
    struct ring_reader late;
    ring_join(&ring, &late);
    assert_int_equal(late.next, 1);
    publish(2);
    expect(1);
    expect(2);
}

enum { PUBLISHERS = SPARES, EACH = 30000 };

static unsigned next_sender, finished;

static void *publish_many(void *unused)
{
    uint32_t sender = __atomic_fetch_add(&next_sender, 1, __ATOMIC_RELAXED);
    for (uint64_t count = 1; count <= EACH; count++)
        while (try_publish(sender, count * PUBLISHERS + sender) != BH_OK)
            sched_yield();
    __atomic_add_fetch(&finished, 1, __ATOMIC_RELEASE);
    return unused;
}

/* Returns how many messages the reader received or knows that it lost. */
static uint64_t read_from_concurrent_publishers(uint32_t slots)
{
    make_ring((struct ring_shape){slots, SPARES, MESSAGE_BYTES});
    next_sender = finished = 0;
    pthread_t threads[PUBLISHERS];
    for (unsigned i = 0; i < PUBLISHERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, publish_many, NULL), 0);
    uint64_t received = 0, latest[PUBLISHERS] = {0};
    while (__atomic_load_n(&finished, __ATOMIC_ACQUIRE) < PUBLISHERS ||
           ring_has_unread(&ring, &reader)) {
        struct bh_envelope envelope;
        if (try_read(&envelope) < 0)
            continue;
        assert_int_equal(envelope.sender, envelope.sent_ticks % PUBLISHERS);
        assert_true(envelope.sent_ticks > latest[envelope.sender]);
        latest[envelope.sender] = envelope.sent_ticks;
        received++;
    }
    for (unsigned i = 0; i < PUBLISHERS; i++)
        pthread_join(threads[i], NULL);
    assert_true(received >= slots);
    return received + reader.lost;
}

TEST(concurrent_messages_come_whole_and_in_order_or_are_counted_as_lost)
{
    assert_int_equal(read_from_concurrent_publishers(BH_RING_MIN_SLOTS), PUBLISHERS * EACH);
    assert_int_equal(read_from_concurrent_publishers(BH_RING_MAX_SLOTS), PUBLISHERS * EACH);
}

/* Small numbers are the likeliest to pass for an index or a size. */
static void corrupt(void)
{
    size_t indices_bytes = (size_t)(ring.buffers - (uint8_t *)ring.header);
    size_t bytes = random_below(2) ? indices_bytes : ring_bytes(ring.shape);
    uint32_t *word = (uint32_t *)ring.header + random_below(bytes / sizeof *word);
    *word ^= (uint32_t)(random_word() >> (32 + random_below(32)));
}

TEST(corruption_never_leads_outside_the_ring)
{
    unsigned delivered = 0, refused = 0;
    for (unsigned life = 0; life < 1000; life++) {
        uint32_t message_bytes = 1 + random_below(100), capacity = 1 + random_below(120);
        make_ring((struct ring_shape){BH_RING_MIN_SLOTS << random_below(3),
                                      1 + random_below(BH_RING_MAX_SPARES), message_bytes});
        uint8_t *in = calloc(1, message_bytes), *out = malloc(capacity);
        for (unsigned round = 0; round < 100; round++) {
            corrupt();
            struct bh_envelope envelope = {.bytes = random_below(message_bytes + 1)};
            int status = ring_publish(&ring, &envelope, in);
            assert_true(status == BH_OK || status == BH_E_BUSY);
            corrupt();
            int bytes = ring_read(&ring, &reader, &envelope, out, capacity);
            assert_true(bytes <= (int)capacity && bytes <= (int)message_bytes);
            delivered += bytes >= 0;
            refused += bytes < 0;
            if (random_below(8) == 0)
                ring_join(&ring, &reader);
        }
        free(in);
        free(out);
    }
    assert_true(delivered > 10000 && refused > 10000);
}
