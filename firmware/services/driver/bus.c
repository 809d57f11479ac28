/* The driver's end of abi/i2c.h. */
#include <errno.h>
#include <string.h>

#include "abi/i2c.h"
#include "parts.h"

#define PATIENCE_NS (200 * BH_MS)
#define GREETING_NS (10 * BH_MS)

enum { REPLY_HEAD_BYTES = offsetof(struct bh_i2c_reply, data) };

static struct bh_topic requests, replies;
static uint32_t last_tag;
static bool is_interrupting;
static void (*handler)(void);

static void take_news(void);
static struct chore listening = {take_news, &replies.source, BH_NEVER};

static int receive(struct bh_i2c_reply *reply)
{
    int bytes = bh_receive(&replies, reply, sizeof *reply, NULL);
    if (bytes >= REPLY_HEAD_BYTES) {
        is_interrupting = reply->is_interrupting;
        listening.due_ns = is_interrupting && handler ? 0 : BH_NEVER;
    }
    return bytes;
}

static void take_news(void)
{
    struct bh_i2c_reply reply;
    while (receive(&reply) != BH_E_EMPTY)
        ;
    listening.due_ns = BH_NEVER;
    if (is_interrupting && handler)
        handler();
}

void bus_listen(void (*on_interrupt)(void))
{
    handler = on_interrupt;
    listening.due_ns = 0;
}

static int exchange(struct bh_i2c_request *request, void *in, uint64_t patience_ns)
{
    request->tag = ++last_tag ? last_tag : ++last_tag;
    size_t bytes = offsetof(struct bh_i2c_request, data) + request->write_bytes;
    uint64_t deadline_ns = bh_now_ns() + patience_ns;
    /* Over its rate the bus is as good as busy, and Linux's drivers expect to wait for that. */
    while (bh_publish(&requests, request, bytes) == BH_E_RATE && bh_now_ns() < deadline_ns)
        bh_sleep_until(bh_now_ns() + BH_MS);
    while (bh_wait((struct bh_source *[]){&replies.source}, 1, deadline_ns) >= 0) {
        struct bh_i2c_reply reply;
        int received = receive(&reply);
        if (received < REPLY_HEAD_BYTES || reply.tag != request->tag)
            continue;
        if (reply.status < 0)
            return reply.status == BH_E_NACK ? -ENXIO : reply.status == BH_E_DENIED ? -EPERM : -EIO;
        if (received != REPLY_HEAD_BYTES + request->read_bytes)
            return -EIO;
        memcpy(in, reply.data, request->read_bytes);
        return 0;
    }
    return -ETIMEDOUT;
}

int bus_transfer(uint8_t address, const void *out, size_t out_bytes, void *in, size_t in_bytes)
{
    if (out_bytes > BH_I2C_BYTES || in_bytes > BH_I2C_BYTES)
        return -EOPNOTSUPP;
    struct bh_i2c_request request = {
        .address = address, .write_bytes = (uint8_t)out_bytes, .read_bytes = (uint8_t)in_bytes};
    memcpy(request.data, out, out_bytes);
    int error = exchange(&request, in, PATIENCE_NS);
    jiffies_update();
    return error;
}

void bus_init(void)
{
    open_own_topic(&requests, BH_PUBLISHER, "to-bus");
    open_own_topic(&replies, BH_SUBSCRIBER, "from-bus");
    chore_add(&listening);
    /* Unlike a count, the time does not start again when the driver does. */
    last_tag = (uint32_t)bh_now_ns();
    /* The bus may start later, and hears nothing from before that. */
    struct bh_i2c_request greeting = {.address = (uint8_t)settings->address};
    while (exchange(&greeting, greeting.data, GREETING_NS) == -ETIMEDOUT)
        ;
}
