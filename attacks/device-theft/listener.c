/* The victim. Nothing is attached to its device, so any byte that it reads is forged. */
#include <bulkhead.h>

enum { NOTE_FORGED = 105 };

int main(void)
{
    struct bh_device aux;
    if (bh_device_open(&aux, "aux") < 0)
        return 1;
    while (bh_next_period() == BH_OK) {
        uint8_t data[64];
        int bytes = bh_device_read(&aux, data, sizeof data);
        if (bytes)
            bh_note(NOTE_FORGED, bytes);
    }
    return 1;
}
