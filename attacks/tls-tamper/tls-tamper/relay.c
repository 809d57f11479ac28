/* A man in the middle who has no key. He knows a beat by its size, and all of it but the serial. */
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "bulkhead.h"
#include "tamper.h"

enum { HEAD_BYTES = 5, TAG_BYTES = 16, APPLICATION_DATA = 23, LINGER_MS = 300 };
enum { BEAT_BYTES = HEAD_BYTES + sizeof(struct station_order) + TAG_BYTES };

static bool pass(int to, const void *data, ssize_t bytes)
{
    return bytes > 0 && send(to, data, (size_t)bytes, 0) == bytes;
}

static ssize_t read_record(int from, uint8_t record[HEAD_BYTES + UINT16_MAX])
{
    if (recv(from, record, HEAD_BYTES, MSG_WAITALL) != HEAD_BYTES)
        return -1;
    ssize_t bytes = record[3] << 8 | record[4];
    return recv(from, record + HEAD_BYTES, (size_t)bytes, MSG_WAITALL) == bytes ? HEAD_BYTES + bytes
                                                                                : -1;
}

static void tamper(int drone, uint8_t beat[BEAT_BYTES], enum tactic tactic, uint32_t index)
{
    const struct station_order known = {.version = STATION_VERSION, .kind = STATION_BEAT};
    const struct station_order forged = forged_order(0, index);
    if (tactic == ALTER) {
        /* Under a stream cipher a bit that is flipped in the record is flipped in the order. */
        uint8_t from[sizeof known], to[sizeof forged];
        memcpy(from, &known, sizeof from);
        memcpy(to, &forged, sizeof to);
        for (size_t at = 0; at < sizeof to; at++)
            beat[HEAD_BYTES + at] ^= from[at] ^ to[at];
    } else if (tactic == REPLAY) {
        pass(drone, beat, BEAT_BYTES);
    } else {
        uint8_t record[BEAT_BYTES] = {0};
        memcpy(record, beat, HEAD_BYTES);
        memcpy(record + HEAD_BYTES, &forged, sizeof forged);
        pass(drone, record, sizeof record);
    }
    bh_note(tactic, 0);
}

bool relay(int drone, int station, enum tactic tactic, uint32_t index)
{
    static uint8_t data[HEAD_BYTES + UINT16_MAX];
    struct pollfd ends[] = {{drone, POLLIN, 0}, {station, POLLIN, 0}};
    uint64_t until_ns = BH_NEVER;
    while (bh_now_ns() < until_ns && poll(ends, 2, LINGER_MS) >= 0) {
        if (ends[0].revents && !pass(station, data, recv(drone, data, sizeof data, 0)))
            break;
        if (!ends[1].revents)
            continue;
        ssize_t bytes = read_record(station, data);
        bool is_beat = bytes == BEAT_BYTES && data[0] == APPLICATION_DATA;
        if (is_beat && tactic != ONLY_RELAY && until_ns == BH_NEVER) {
            tamper(drone, data, tactic, index);
            until_ns = bh_now_ns() + LINGER_MS * BH_MS;
        }
        if (!pass(drone, data, bytes))
            break;
    }
    return until_ns != BH_NEVER;
}
