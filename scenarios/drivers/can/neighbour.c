/* Its partition owns can1. It reads that card, and then makes the stray access that its settings
 * name, which has to end it. */
#include <bulkhead.h>
#include <string.h>

enum { VERSION_REGISTER = 2 * BH_CARD_BAR_BYTES + 7 };

int main(void)
{
    struct bh_device own, other;
    volatile uint8_t *registers;
    size_t bytes;
    const char *stray = bh_settings(&bytes);
    if (bh_device_open(&own, "can1") < 0 || bh_card_map(&own, &registers) < 0)
        return 1;
    bh_log("version %u; can0: %s", registers[VERSION_REGISTER] >> 4,
           bh_status_text(bh_device_open(&other, "can0")));
    if (!strcmp(stray, "other-card"))
        return registers[VERSION_REGISTER - BH_CARD_STRIDE_BYTES];
    if (!strcmp(stray, "page-before"))
        return registers[VERSION_REGISTER - BH_PAGE_BYTES];
    if (!strcmp(stray, "page-after"))
        return registers[BH_PAGE_BYTES];
    ((void (*)(void))(uintptr_t)registers)();
    return 0;
}
