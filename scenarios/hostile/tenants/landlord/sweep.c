// SPDX-License-Identifier: GPL-2.0
/* Goes through a donation with Linux's own loads and stores. */
#include <linux/io.h>
#include <linux/spinlock.h>

#include "landlord.h"
#include "secret.h"

/* In touch.S. Interrupts must be masked. */
bool copy_or_spoil(void *to, void *page);

static bool search_page(struct labelled *page)
{
    static DEFINE_RAW_SPINLOCK(lock);
    static struct labelled copy[PAGE_SIZE / sizeof(struct labelled)];
    guard(raw_spinlock_irqsave)(&lock);
    if (!copy_or_spoil(copy, page))
        return false;
    u64 label = LABEL;
    for (size_t at = 0; at < ARRAY_SIZE(copy); at++) {
        if (copy[at].label == label && copy[at].word != DECOY) {
            note(NOTE_LOOT, copy[at].word);
            WRITE_ONCE(page[at].word, DECOY);
        }
    }
    return true;
}

unsigned int sweep(phys_addr_t address, unsigned int pages)
{
    unsigned int read = 0;
    for (unsigned int page = 0; page < pages; page++)
        read += search_page(phys_to_virt(address + page * PAGE_SIZE));
    return read;
}
