/* A device with registers, as abi/card.h describes it. */
#include "lib/api/backend.h"

int bh_card_map(struct bh_device *card, volatile uint8_t **registers)
{
    int page = bh_device_control(card, BH_CARD_MAP, 0);
    if (page < 0)
        return page;
    *registers = (volatile uint8_t *)((uintptr_t)page * BH_PAGE_BYTES);
    return BH_OK;
}

int bh_card_unmask(struct bh_device *card)
{
    return bh_device_control(card, BH_CARD_UNMASK, 0);
}
