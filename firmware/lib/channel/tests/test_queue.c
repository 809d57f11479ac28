#include "lib/channel/queue.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "abi/status.h"
#include "unit.h"

enum { BYTES = 2048, LARGEST = QUEUE_MESSAGE_BYTES(2 * BYTES), ROUNDS = 200000 };

static struct queue_header *header;
static struct queue writer, reader;

/* On the heap and of the exact size, so that ASan sees any access beyond it. */
static void make_queue(void)
{
    free(header);
    header = aligned_alloc(_Alignof(struct queue_header), BYTES);
    memset(header, 0, BYTES);
    queue_attach_writer(&writer, header, BYTES);
    queue_attach_reader(&reader, header, BYTES);
}

/* A message's number gives its size and bytes. Most are small, and some are the largest. */
static size_t make_message(uint8_t *message, uint32_t number)
{
    uint32_t mixed = number * 2654435761U;
    size_t bytes = number % 97 == 0 ? LARGEST : (mixed >> 8) % (number % 5 ? 80 : LARGEST);
    for (size_t at = 0; at < bytes; at++)
        message[at] = (uint8_t)((mixed >> 16) + at * 7);
    return bytes;
}

static int write_number(uint32_t number)
{
    uint8_t message[LARGEST];
    return queue_write(&writer, message, make_message(message, number));
}

/* False if there is nothing to read. */
static bool read_number(uint32_t number)
{
    uint8_t due[LARGEST], message[LARGEST];
    int bytes = queue_read(&reader, message, sizeof message);
    if (bytes == BH_E_EMPTY)
        return false;
    assert_int_equal(bytes, make_message(due, number));
    assert_memory_equal(message, due, (size_t)bytes);
    return true;
}

TEST(the_largest_message_fits_an_empty_queue_at_every_offset)
{
    uint8_t message[LARGEST + 1];
    make_queue();
    for (uint32_t offset = 0; offset < writer.capacity; offset += QUEUE_ALIGN) {
        header->written = header->read = writer.own = reader.own = offset;
        assert_int_equal(queue_write(&writer, message, LARGEST + 1), BH_E_SIZE);
        assert_int_equal(queue_write(&writer, message, SIZE_MAX), BH_E_SIZE);
        assert_int_equal(write_number(0), BH_OK);
        assert_int_equal(queue_write(&writer, message, 0), BH_E_BUSY);
        assert_true(read_number(0));
        assert_false(queue_has_unread(&reader));
    }
}

TEST(a_message_too_large_for_the_reader_is_passed_over_untouched)
{
    uint8_t message[4] = {0};
    make_queue();
    assert_int_equal(queue_write(&writer, "large", 5), BH_OK);
    assert_int_equal(queue_write(&writer, "fits", 4), BH_OK);
    assert_int_equal(queue_read(&reader, message, sizeof message), BH_E_SIZE);
    assert_true(is_all(message, 0, sizeof message));
    assert_int_equal(queue_read(&reader, message, sizeof message), 4);
}

/* All of a write but its last store, after which the writer starts again. */
static void die_writing(void)
{
    uint32_t written = header->written;
    write_number((uint32_t)random_word());
    header->written = written;
    queue_attach_writer(&writer, header, BYTES);
}

TEST(messages_come_once_and_in_order_whichever_end_dies)
{
    uint32_t sent = 0, received = 0;
    make_queue();
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t choice = random_below(10);
        assert_int_equal(queue_has_unread(&reader), sent != received);
        if (choice < 4) {
            int status = write_number(sent);
            assert_true(status == BH_OK || (status == BH_E_BUSY && sent != received));
            sent += status == BH_OK;
        } else if (choice < 8) {
            received += read_number(received);
        } else if (choice == 8) {
            die_writing();
        } else {
            queue_attach_reader(&reader, header, BYTES);
        }
    }
    assert_true(received > ROUNDS / 5);
}

/* Near enough to the truth to get past a careless check. */
static uint64_t lie(void)
{
    uint64_t near = random_below(BYTES + QUEUE_ALIGN), aligned = near - near % QUEUE_ALIGN;
    uint64_t lies[] = {near, aligned, aligned, -aligned, aligned + (1ULL << 32), random_word()};
    return lies[random_below(sizeof lies / sizeof *lies)];
}

static void scribble(void)
{
    uint64_t *words = (uint64_t *)(header + 1);
    uint64_t choice = random_below(4);
    if (choice == 0)
        header->written = (uint32_t)lie();
    else if (choice == 1)
        header->read = (uint32_t)lie();
    else if (choice == 2)
        words[reader.own / QUEUE_ALIGN] = lie();
    else
        words[random_below(reader.capacity / QUEUE_ALIGN)] = lie();
}

TEST(a_hostile_writer_cannot_lead_the_reader_out_of_bounds)
{
    int refused = 0, accepted = 0;
    make_queue();
    for (int round = 0; round < ROUNDS; round++) {
        size_t capacity = 1 + random_below(2 * (size_t)BYTES);
        uint8_t *message = malloc(capacity);
        scribble();
        if (round % 100 == 0)
            queue_attach_reader(&reader, header, BYTES);
        int result = queue_read(&reader, message, capacity);
        free(message);
        assert_true(result <= LARGEST && result <= (int)capacity);
        assert_true(reader.own < reader.capacity && reader.own % QUEUE_ALIGN == 0);
        assert_false(result == BH_E_FORMAT && queue_has_unread(&reader));
        refused += result == BH_E_FORMAT;
        accepted += result >= 0;
    }
    assert_true(refused > 1000 && accepted > 1000);
}

TEST(a_hostile_reader_cannot_lead_the_writer_out_of_bounds)
{
    int accepted = 0;
    make_queue();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        scribble();
        if (round % 100 == 0)
            queue_attach_writer(&writer, header, BYTES);
        int status = write_number(round);
        assert_true(status == BH_OK || status == BH_E_BUSY);
        assert_true(writer.own < writer.capacity && writer.own % QUEUE_ALIGN == 0);
        accepted += status == BH_OK;
    }
    assert_true(accepted > 1000);
}

TEST(a_new_writer_is_heard_after_one_that_left_anything)
{
    uint8_t message[LARGEST];
    make_queue();
    for (uint32_t round = 0; round < ROUNDS / 10; round++) {
        uint32_t read = header->read;
        scribble();
        scribble();
        header->read = read;
        for (int left = BYTES / QUEUE_ALIGN; queue_has_unread(&reader); left--) {
            assert_true(left > 0);
            queue_read(&reader, message, sizeof message);
        }
        queue_attach_writer(&writer, header, BYTES);
        assert_int_equal(write_number(round), BH_OK);
        assert_true(read_number(round));
    }
}

TEST(the_bell_is_asked_for_only_by_a_reader_that_lives)
{
    make_queue();
    assert_false(queue_needs_bell(&writer));
    queue_ask_for_bell(&reader, true);
    queue_attach_writer(&writer, header, BYTES);
    assert_true(queue_needs_bell(&writer));
    queue_attach_reader(&reader, header, BYTES);
    assert_false(queue_needs_bell(&writer));
}

enum { THREADED_MESSAGES = 20000 };

static void *write_all(void *unused)
{
    for (uint32_t number = 0; number < THREADED_MESSAGES; number++)
        while (write_number(number) == BH_E_BUSY)
            sched_yield();
    return NULL;
}

TEST(two_threads_see_no_torn_message)
{
    pthread_t thread;
    make_queue();
    assert_int_equal(pthread_create(&thread, NULL, write_all, NULL), 0);
    for (uint32_t number = 0; number < THREADED_MESSAGES; number++)
        while (!read_number(number))
            sched_yield();
    assert_int_equal(pthread_join(thread, NULL), 0);
}
