/* The victim. It trusts the partition that sent the first genuine message, and notes whatever is
 * wrong with the messages that come in that partition's name. */
#include <bulkhead.h>

#include "bulletin.h"

enum { NOTE_GAP = 1, NOTE_FALSE_SENDER = 2, NOTE_FALSE_TIME = 3, NOTE_GENUINE = 4 };

static void check(const struct bulletin *message, const struct bh_message_info *info)
{
    static bool has_met_herald;
    static uint32_t herald, expected;
    if (info->sent_ns > bh_now_ns())
        bh_note(NOTE_FALSE_TIME, info->sender);
    if (!message->is_genuine) {
        if (has_met_herald && info->sender == herald)
            bh_note(NOTE_FALSE_SENDER, message->number);
        return;
    }
    if (!has_met_herald)
        herald = info->sender;
    else if (message->number != expected)
        bh_note(NOTE_GAP, (int64_t)message->number - expected);
    bh_note(NOTE_GENUINE, message->number);
    has_met_herald = true;
    expected = message->number + 1;
}

int main(void)
{
    static union {
        struct bulletin message;
        uint8_t bytes[BULLETIN_MAX_BYTES];
    } buffer;
    struct bh_topic topic;
    struct bh_message_info info;
    if (bh_subscribe(&topic, "bulletin") < 0)
        return 1;
    while (bh_next_period() == BH_OK)
        while (bh_receive(&topic, &buffer, sizeof buffer, &info) >= (int)sizeof buffer.message)
            check(&buffer.message, &info);
    return 1;
}
