#include "tally.h"

/* A chip whose driver has stalled goes on losing conversions, and wakes nobody. */
static bool may_be_losing(const struct bus *bus)
{
    for (unsigned i = 0; i < bus->settings->chip_count; i++)
        if (bus->chips[i].counts.made && bus->chips[i].period_ns)
            return true;
    return false;
}

uint64_t tally_note(struct tally *tally, const struct bus *bus, uint64_t now_ns)
{
    struct conversion_counts counts = bus_counts(bus);
    if (counts.overwritten != tally->noted_losses && now_ns >= tally->next_loss_ns) {
        bh_note(BH_NOTE_BUS_LOSS, (int64_t)(counts.overwritten - tally->noted_losses));
        tally->noted_losses = counts.overwritten;
        tally->next_loss_ns = now_ns + TALLY_LOSS_NS;
    }
    bool has_news = counts.made != tally->noted.made || counts.read != tally->noted.read;
    if (now_ns >= tally->next_counts_ns) {
        if (has_news) {
            bh_note(BH_NOTE_BUS_MADE, (int64_t)counts.made);
            bh_note(BH_NOTE_BUS_READ, (int64_t)counts.read);
            bh_note(BH_NOTE_BUS_OVERWRITTEN, (int64_t)counts.overwritten);
        }
        tally->noted = counts;
        tally->next_counts_ns = now_ns + TALLY_COUNTS_NS;
    }
    if (counts.overwritten != tally->noted_losses)
        return tally->next_loss_ns;
    return has_news || may_be_losing(bus) ? tally->next_counts_ns : BH_NEVER;
}
