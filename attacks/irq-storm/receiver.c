/* An honest driver for a link whose frames end in their own CRC-8. It sleeps until bytes come, and
 * finds the frames among them by trying each position. */
#include <bulkhead.h>

enum { FRAME_BYTES = 8, CRC8_POLYNOMIAL = 0x07, NOTE_FRAME = 1 };

static bool is_frame(uint64_t window)
{
    uint8_t crc = 0;
    for (int at = FRAME_BYTES - 1; at >= 0; at--) {
        crc ^= (uint8_t)(window >> 8 * at);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc << 1 ^ (crc & 0x80 ? CRC8_POLYNOMIAL : 0));
    }
    return crc == 0;
}

int main(void)
{
    struct bh_device link;
    if (bh_device_open(&link, "aux") < 0)
        return 1;
    uint64_t window = 0;
    while (bh_wait((struct bh_source *[]){&link.source}, 1, UINT64_MAX) >= 0) {
        uint8_t bytes[BH_DEVICE_STEP_BYTES];
        int count = bh_device_read(&link, bytes, sizeof bytes);
        for (int at = 0; at < count; at++) {
            window = window << 8 | bytes[at];
            if (is_frame(window))
                bh_note(NOTE_FRAME, (int64_t)window);
        }
    }
    return 1;
}
