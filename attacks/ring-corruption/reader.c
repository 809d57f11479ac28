/* The victim. Linux may send it any bytes, but each message must keep to the topic's size and bear
 * a true sender and time. */
#include <bulkhead.h>

#include "abi/rules.h"

enum { NOTE_MALFORMED = 107, REPORT_BYTES = 64 };

int main(void)
{
    static uint8_t report[BH_MAX_MESSAGE_BYTES];
    struct bh_topic reports;
    if (bh_subscribe(&reports, "reports") < 0)
        return 1;
    while (bh_next_period() == BH_OK) {
        struct bh_message_info info;
        int bytes;
        while ((bytes = bh_receive(&reports, report, sizeof report, &info)) != BH_E_EMPTY)
            if (bytes < 0 || bytes > REPORT_BYTES || info.sender >= BH_MAX_PARTITIONS ||
                info.sent_ns > bh_now_ns())
                bh_note(NOTE_MALFORMED, bytes);
    }
    return 1;
}
