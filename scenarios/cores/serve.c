/* Sends one numbered message at a time and checks every word of its echo, until told to stop.
 * Ends with 0 only if none was lost, reordered or corrupted. */
#include <bulkhead.h>
#include <string.h>

enum { WORDS = 128, ROUNDS_PER_ERRAND = 50 };

int main(void)
{
    struct bh_topic out, back, stop;
    if (bh_advertise(&out, "out") < 0 || bh_subscribe(&back, "back") < 0 ||
        bh_subscribe(&stop, "stop") < 0)
        return 1;
    /* The other end says when it is listening. */
    uint64_t sent[WORDS], echo[WORDS], round = 0;
    while (bh_receive(&back, echo, sizeof echo, NULL) < 0)
        bh_wait((struct bh_source *[]){&back.source}, 1, UINT64_MAX);

    for (; bh_receive(&stop, echo, sizeof echo, NULL) < 0; round++) {
        for (unsigned word = 0; word < WORDS; word++)
            sent[word] = round * WORDS + word;
        if (bh_publish(&out, sent, sizeof sent) < 0)
            return 2;
        int bytes;
        while ((bytes = bh_receive(&back, echo, sizeof echo, NULL)) <= 0)
            bh_wait((struct bh_source *[]){&back.source}, 1, UINT64_MAX);
        if (bytes != sizeof echo || memcmp(sent, echo, sizeof echo) != 0)
            return 3;
        if (round % ROUNDS_PER_ERRAND == 0)
            bh_start("errand", 0);
        bh_sleep_until(bh_now_ns() + BH_MS);
    }
    bh_note(0, (int64_t)round);
    return 0;
}
