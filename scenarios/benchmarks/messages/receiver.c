/* Sleeps on the topic that its settings name, and reads every byte that comes. */
#include "transfer.h"

int main(void)
{
    size_t name_bytes;
    struct link link = {0};
    if (bh_subscribe(&link.in, bh_settings(&name_bytes)) != BH_OK)
        return 1;
    struct cue cue = {0};
    bool replies = false;
    uint64_t read = 0, began = 0;
    for (unsigned piece = 0;;) {
        int bytes = link_next(&link, received, sizeof received, BH_NEVER);
        if (bytes < 0)
            return 2;
        if (bytes == sizeof cue) {
            __builtin_memcpy(&cue, received, sizeof cue);
            if (cue.is_last)
                bh_note(NOTE_READ + cue.number, (int64_t)read);
            read = piece = 0;
            if (cue.way == WAY_AND_BACK && !replies)
                replies = bh_advertise(&link.out, "replies") == BH_OK;
            continue;
        }
        read = read_through(read, (size_t)bytes);
        if (!piece)
            began = received[0];
        if (++piece < cue.count)
            continue;
        piece = 0;
        if (cue.way == WAY_ONE)
            bh_note(NOTE_SAMPLE + cue.number, (int64_t)(stamp() - began));
        else if (bh_publish(&link.out, received, 0) != BH_OK)
            return 3;
    }
}
