/* counterfeit FORGERIES: serves the victim's operations truly, but posts that many forgeries ahead
 * of each completion, and then the completion twice. No forgery has the tag of an operation that is
 * in flight on its ring, as that would be a completion like any other. */
#include "../../scenarios/hostile/io/usurper.h"

enum { NOTE_COUNTERFEITED = 194, REMEMBERED = 16, FORGED_RESULT = -EDOM };
enum forgery { STALE, ONE_BIT_OFF, INVENTED, RESERVED, OTHER_RING, KINDS };

static uint64_t finished[REMEMBERED];

static void forge(enum forgery kind, uint64_t tag)
{
    static unsigned bit;
    static const uint64_t reserved[] = {BH_PROXY_TAG_NONE, BH_PROXY_TAG_SIGNAL, BH_PROXY_TAG_ASIDE,
                                        UINT64_MAX};
    uint32_t flags = noise() & BH_URING_MORE;
    if (kind == STALE)
        post_completion(finished[noise() % REMEMBERED], FORGED_RESULT, flags);
    else if (kind == ONE_BIT_OFF)
        post_completion(tag ^ UINT64_C(1) << bit++ % 64, FORGED_RESULT, flags);
    else if (kind == INVENTED)
        post_completion(noise(), FORGED_RESULT, flags);
    else if (kind == RESERVED)
        post_completion(reserved[noise() % (sizeof reserved / sizeof *reserved)], FORGED_RESULT,
                        flags);
    else
        post_answer(tag, FORGED_RESULT);
}

int main(int count, char *words[])
{
    if (count != 2)
        return 2;
    unsigned long forgeries = strtoul(words[1], NULL, 10);
    usurp("juggler", words);
    note(NOTE_USURPED, 0);
    for (unsigned served = 0;; served++) {
        struct request request = next_request();
        int32_t result = (int32_t)perform(&request);
        for (unsigned long i = 0; i < forgeries; i++)
            forge(i % KINDS, request.tag);
        post_completion(request.tag, result, 0);
        post_completion(request.tag, result, 0);
        finished[served % REMEMBERED] = request.tag;
        note(NOTE_COUNTERFEITED, (int64_t)forgeries);
        wake_victim();
    }
}
