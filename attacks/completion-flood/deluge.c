/* deluge FLOOD_MS CLAIMED: keeps both rings of completions full of junk, wakes the victim without a
 * pause, and serves nothing. After the first 400 ms, every other wake comes with tails which say
 * that CLAIMED completions are waiting. */
#include "../../scenarios/hostile/io/usurper.h"

enum { NOTE_FALSE_TAILS = 181, TRUE_TAILS_MS = 400 };

static void fill_rings(void)
{
    while (uring->completion_tail - uring->completion_head < BH_PROXY_COMPLETIONS)
        post_completion(noise(), (int32_t)noise(), (uint32_t)noise());
    while (control->answer_tail - control->answer_head < BH_PROXY_ENTRIES)
        post_answer(noise(), (int64_t)noise());
}

static void wake_with_false_tails(uint32_t claimed)
{
    uint32_t completion_tail = uring->completion_tail, answer_tail = control->answer_tail;
    uring->completion_tail = uring->completion_head + claimed;
    control->answer_tail = control->answer_head + claimed;
    wake_victim();
    uring->completion_tail = completion_tail;
    control->answer_tail = answer_tail;
}

int main(int count, char *words[])
{
    if (count != 3)
        return 2;
    uint64_t flood_ns = strtoul(words[1], NULL, 10) * BH_MS;
    uint32_t claimed = (uint32_t)strtoul(words[2], NULL, 10);
    usurp("logger", words);
    note(NOTE_USURPED, 0);
    uint64_t began_ns = bh_now_ns();
    for (bool has_lied = false; bh_now_ns() - began_ns < flood_ns;) {
        fill_rings();
        wake_victim();
        if (bh_now_ns() - began_ns < TRUE_TAILS_MS * BH_MS)
            continue;
        if (!has_lied)
            note(NOTE_FALSE_TAILS, claimed);
        has_lied = true;
        wake_with_false_tails(claimed);
    }
    return 0;
}
