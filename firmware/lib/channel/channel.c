/* bulkhead_channel.h, over lib/channel/end.h. */
#include "lib/channel/end.h"
#include "lib/speed.h"

enum { HALF_BYTES = BH_CHANNEL_BYTES / 2 };

static void ring_if_asked(const struct bh_channel *channel)
{
    if (queue_needs_bell(&channel->outgoing))
        end_ring(channel->source.handle);
}

static APART bool attach(struct bh_channel *channel)
{
    uint8_t *memory = channel->source.kind ? end_memory(&channel->source.handle) : NULL;
    if (memory && !channel->is_attached) {
        uint8_t *to_client = memory + HALF_BYTES;
        queue_attach_writer(&channel->outgoing, end_is_enclave ? to_client : memory, HALF_BYTES);
        queue_attach_reader(&channel->incoming, end_is_enclave ? memory : to_client, HALF_BYTES);
        ring_if_asked(channel); /* The last writer may have died between a message and its bell. */
    }
    return channel->is_attached = memory != NULL;
}

/* An unguarded channel's pages go when Linux restarts, and its enclave then has a blank one in
 * their place. So what it has just read or written counts only if they are still there. */
static bool is_still_attached(struct bh_channel *channel)
{
    return !end_is_enclave || attach(channel);
}

static bool has_news(struct bh_source *source)
{
    struct bh_channel *channel = (struct bh_channel *)source;
    if (channel->is_attached && queue_has_unread(&channel->incoming))
        return true;
    return attach(channel) && queue_has_unread(&channel->incoming);
}

static bool before_sleep(struct bh_source *source, uint64_t *deadline_ns)
{
    struct bh_channel *channel = (struct bh_channel *)source;
    if (channel->is_attached) {
        queue_ask_for_bell(&channel->incoming, true);
        if (queue_has_unread(&channel->incoming))
            *deadline_ns = 0;
    }
    return source->handle >= 0;
}

static void after_sleep(struct bh_source *source, bool was_woken)
{
    struct bh_channel *channel = (struct bh_channel *)source;
    if (channel->is_attached)
        queue_ask_for_bell(&channel->incoming, false);
    if (was_woken)
        end_acknowledge(source->handle);
}

static void end_wait(struct bh_source *source)
{
    (void)source;
}

int bh_channel_open(struct bh_channel *channel)
{
    static const struct bh_source_kind kind = {has_news, before_sleep, after_sleep, end_wait};
    static bool is_open;
    int handle = is_open ? BH_E_LIMIT : end_open();
    if (handle < 0)
        return handle;
    is_open = true;
    *channel = (struct bh_channel){.source = {.handle = handle, .kind = &kind}};
    attach(channel);
    return BH_OK;
}

static int check(struct bh_channel *channel, const void *buffer, size_t bytes, bool writes)
{
    if (RARELY(!end_may_use(buffer, bytes, writes)))
        return BH_E_ADDRESS;
    if (RARELY(!channel->is_attached) && !attach(channel))
        return !channel->source.kind ? BH_E_INVALID : writes ? BH_E_EMPTY : BH_E_GONE;
    return BH_OK;
}

int bh_channel_send(struct bh_channel *channel, const void *message, size_t bytes)
{
    if (RARELY(bytes > BH_CHANNEL_MESSAGE_BYTES))
        return BH_E_SIZE;
    int status = check(channel, message, bytes, false);
    if (status < 0)
        return status;
    status = queue_write(&channel->outgoing, message, bytes);
    if (!is_still_attached(channel))
        return BH_E_GONE;
    if (status == BH_OK)
        ring_if_asked(channel);
    return status;
}

int bh_channel_receive(struct bh_channel *channel, void *message, size_t capacity)
{
    int result = check(channel, message, capacity, true);
    if (result < 0)
        return result;
    result = queue_read(&channel->incoming, message, capacity);
    return is_still_attached(channel) ? result : BH_E_EMPTY;
}

int bh_channel_wait(struct bh_channel *channel, uint64_t deadline_ns)
{
    if (!channel->source.kind)
        return BH_E_INVALID;
    return bh_wait((struct bh_source *[]){&channel->source}, 1, deadline_ns);
}
