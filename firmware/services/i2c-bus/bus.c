#include "bus.h"

#include <string.h>

enum { MOST_ADDRESS = 0x7f };

#define REFUSAL_NOTE_NS (100 * BH_MS)

static struct chip *chip_at(struct bus *bus, uint32_t address)
{
    for (unsigned i = 0; i < bus->settings->chip_count; i++)
        if (bus->settings->chips[i].address == address)
            return &bus->chips[i];
    return NULL;
}

static bool is_ended(const char name[BH_NAME_BYTES])
{
    return memchr(name, 0, BH_NAME_BYTES);
}

const char *bus_init(struct bus *bus, const struct bh_i2c_settings *settings, size_t bytes)
{
    if (!settings || bytes != sizeof *settings || settings->version != BH_I2C_VERSION)
        return "they are missing, or of another version";
    if (settings->client_count > BH_I2C_CLIENTS || settings->chip_count > BH_I2C_CHIPS)
        return "there are too many clients or chips";
    if (!is_ended(settings->feed))
        return "the feed's name has no end";
    *bus = (struct bus){.settings = settings};
    for (unsigned i = 0; i < settings->chip_count; i++) {
        uint32_t address = settings->chips[i].address;
        if (!chip_init(&bus->chips[i], settings->chips[i].model))
            return "a chip is of an unknown model";
        if (address > MOST_ADDRESS || chip_at(bus, address) != &bus->chips[i])
            return "a chip's address is taken, or has more than 7 bits";
    }
    for (unsigned i = 0; i < settings->client_count; i++) {
        if (!is_ended(settings->clients[i].name))
            return "a client's name has no end";
        bus->chip_of[i] = chip_at(bus, settings->clients[i].address);
    }
    return NULL;
}

/* Each client has its own allowance, so that none can hide another's refusals. */
static int refuse(struct bus *bus, unsigned client, uint8_t address, uint64_t now_ns)
{
    if (now_ns >= bus->next_refusal_note_ns[client]) {
        bus->next_refusal_note_ns[client] = now_ns + REFUSAL_NOTE_NS;
        bh_note(BH_NOTE_BUS_REFUSED, address);
    }
    return BH_E_DENIED;
}

static int transact(struct bus *bus, unsigned client, const struct bh_i2c_request *request,
                    uint8_t *read, uint64_t now_ns)
{
    if (request->address != bus->settings->clients[client].address)
        return refuse(bus, client, request->address, now_ns);
    struct chip *chip = chip_at(bus, request->address);
    if (!chip)
        return BH_E_NACK;
    chip_advance(chip, &bus->feed, now_ns);
    return chip_transfer(chip, request, read, now_ns) ? BH_OK : BH_E_NACK;
}

size_t bus_serve(struct bus *bus, unsigned client, const struct bh_i2c_request *request,
                 size_t bytes, struct bh_i2c_reply *reply, uint64_t now_ns)
{
    const size_t head_bytes = offsetof(struct bh_i2c_request, data);
    if (bytes < head_bytes || !request->tag)
        return 0;
    bool is_sound = request->write_bytes <= BH_I2C_BYTES && request->read_bytes <= BH_I2C_BYTES &&
                    request->write_bytes <= bytes - head_bytes;
    int status = is_sound ? transact(bus, client, request, reply->data, now_ns) : BH_E_INVALID;
    reply->tag = request->tag;
    reply->status = (int16_t)status;
    reply->read_bytes = status == BH_OK ? request->read_bytes : 0;
    reply->is_interrupting = bus->chip_of[client] && chip_is_interrupting(bus->chip_of[client]);
    return offsetof(struct bh_i2c_reply, data) + reply->read_bytes;
}

void bus_advance(struct bus *bus, uint64_t now_ns)
{
    for (unsigned i = 0; i < bus->settings->chip_count; i++)
        chip_advance(&bus->chips[i], &bus->feed, now_ns);
}

void bus_feed(struct bus *bus, const uint8_t *data, size_t bytes, uint64_t now_ns)
{
    for (size_t i = 0; i < bytes; i++) {
        struct moment moment;
        enum feed_result result = feed_parse(&bus->feed, data[i], &moment);
        if (result == FEED_FRAME) {
            /* Before a backlog pushes out the moments that these conversions sensed. */
            uint64_t known_ns = feed_known_until_ns(&bus->feed);
            bus_advance(bus, known_ns < now_ns ? known_ns : now_ns);
            feed_add(&bus->feed, &moment);
        } else if (result != FEED_MORE && !(bus->logged_faults & 1U << result)) {
            bus->logged_faults |= 1U << result;
            if (result == FEED_OTHER_VERSION)
                bh_log("the feed has frames that are not of version %d", BH_FEED_VERSION);
            else
                bh_log("the feed has bytes that are not a sound frame; all such are passed over");
        }
    }
}

struct conversion_counts bus_counts(const struct bus *bus)
{
    struct conversion_counts sum = {0};
    for (unsigned i = 0; i < bus->settings->chip_count; i++) {
        sum.made += bus->chips[i].counts.made;
        sum.read += bus->chips[i].counts.read;
        sum.overwritten += bus->chips[i].counts.overwritten;
    }
    return sum;
}
