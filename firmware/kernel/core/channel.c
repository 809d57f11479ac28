#include "kernel/core/channel.h"

#include "abi/image.h"
#include "kernel/core/page.h"
#include "kernel/core/portal.h"
#include "kernel/core/share.h"
#include "kernel/core/trace.h"
#include "kernel/core/view.h"

_Static_assert(BH_CLIENT_PAGES *PAGE_BYTES == BH_CHANNEL_START + sizeof(struct view), "channel.h");

static struct channel channels[BH_MAX_CHANNELS];

static void map_run(struct channel *channel, uint64_t address, const uint8_t *first, uint32_t pages)
{
    for (uint64_t at = 0; at < pages * PAGE_BYTES; at += PAGE_BYTES)
        view_map(channel->tables, address + at, first + at, BH_READ | BH_WRITE);
}

static void set_aside(struct channel *channel, const struct bh_channel_rule *rule)
{
    const struct bh_program_rule *enclave = &rules->programs[rule->enclave];
    uint32_t pages = enclave->shared_pages;
    ASSERT(enclave->instances == 1 && pages && pages <= BH_MAX_CHANNEL_PAGES);
    /* Linux has one loader at a time, so two images never mix. */
    ASSERT(rules->programs[rule->client].starters == BIT(rules->linux_partition));
    channel->client = (uint8_t)rule->client;
    channel->signer = (uint8_t)enclave->partition;
    channel->image = pages_reserve_fenced(&linux_partition()->account, BH_CLIENT_PAGES);
    channel->tables = (struct view *)(channel->image + BH_CHANNEL_START);
    channel->pages = pages_reserve_fenced(&partitions[enclave->partition].account, pages);
    channel->portal = portal_guard((uint8_t)rule->enclave, channel->pages);
    view_init(channel->tables);
    map_run(channel, BH_CHANNEL_START, channel->pages, pages);
}

void channels_init(void)
{
    memset(channels, 0, sizeof channels);
    ASSERT(rules->channel_count <= BH_MAX_CHANNELS);
    for (uint32_t number = 0; number < rules->channel_count; number++)
        set_aside(&channels[number], &rules->channels[number]);
}

struct channel *channel_of_client(int program)
{
    for (uint32_t number = 0; number < rules->channel_count; number++)
        if (channels[number].client == program)
            return &channels[number];
    return NULL;
}

/* Takes one that is ready. Returns the state that it found. */
static enum client_state claim(struct channel *channel)
{
    enum client_state found = CLIENT_READY;
    __atomic_compare_exchange_n(&channel->state, &found, CLIENT_RUNNING, false, __ATOMIC_ACQUIRE,
                                __ATOMIC_ACQUIRE);
    return found;
}

int channel_vacate(struct channel *channel)
{
    enum client_state found = claim(channel);
    if (found == CLIENT_RUNNING)
        return BH_E_LIMIT;
    if (found == CLIENT_READY)
        channel_end(channel, BH_E_GONE);
    view_unmap_image(channel->tables);
    return BH_OK;
}

void channels_vacate(void)
{
    for (uint32_t number = 0; number < rules->channel_count; number++)
        channel_vacate(&channels[number]);
}

int channel_take_page(struct channel *channel, struct space *from, user_addr page,
                      user_addr address, uint64_t access)
{
    const void *measured = space_resolve(from, page, BH_READ);
    if (!measured || (page.value | address.value) % PAGE_BYTES || address.value >= BH_CHANNEL_START)
        return BH_E_ADDRESS;
    uint8_t *copy = channel->image + address.value;
    memcpy(copy, measured, PAGE_BYTES);
    if (access & BH_EXECUTE)
        arch_publish_code(copy);
    view_map(channel->tables, address.value, copy, access);
    return space_unmap(from, page);
}

void channel_start(struct channel *channel, uint64_t entry, uint64_t argument)
{
    channel->exchange = NEVER;
    arch_client_init(&channel->registers, entry, BH_SEED_START, argument);
    trace(linux_partition(), channel->client, BH_EVENT_START, linux_partition()->id, 0, 0);
    channel_pause(channel);
}

/* Fenced pages are not Linux's own, so the exchange is no second mapping of anything in a view. */
static bool take_exchange(struct channel *channel, uint64_t address)
{
    if (channel->exchange != NEVER)
        return address == channel->exchange;
    const uint8_t *first = linux_memory(address, BH_EXCHANGE_PAGES * PAGE_BYTES);
    if (!first || address % PAGE_BYTES)
        return false;
    map_run(channel, BH_EXCHANGE_START, first, BH_EXCHANGE_PAGES);
    arch_forget_views();
    channel->exchange = address;
    return true;
}

int channel_run(uint64_t number, uint64_t exchange)
{
    if (number >= rules->channel_count)
        return BH_E_DENIED;
    struct channel *channel = &channels[number];
    enum client_state found = claim(channel);
    if (found != CLIENT_READY)
        return found == CLIENT_RUNNING ? BH_E_BUSY : BH_E_GONE;
    if (!take_exchange(channel, exchange)) {
        channel_pause(channel);
        return BH_E_ADDRESS;
    }
    arch_open_view(channel, (unsigned)number);
    return BH_OK;
}

void channel_pause(struct channel *channel)
{
    __atomic_store_n(&channel->state, CLIENT_READY, __ATOMIC_RELEASE);
}

void channel_end(struct channel *channel, int status)
{
    trace(linux_partition(), channel->client, BH_EVENT_EXIT, 0, (uint64_t)(int64_t)status, 0);
    __atomic_store_n(&channel->state, CLIENT_VACANT, __ATOMIC_RELEASE);
}

int channel_serve(struct channel *channel, uint64_t number, const uint64_t *x)
{
    if (number == BH_CALL_PORTAL_RING)
        portal_ring(channel->portal, true);
    else if (number == BH_CALL_NOTE)
        trace(linux_partition(), channel->client, BH_EVENT_NOTE, (uint16_t)x[0], x[1], 0);
    else
        return BH_E_DENIED;
    return BH_OK;
}
