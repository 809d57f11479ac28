/* withhold PROMPT_MS LATE_MS: Eve. She answers the victim's reads in rounds of four: with the valid
 * order, with an invalid one, with a valid one that is late, and not at all. After the last round
 * she answers nothing. */
#include "../../scenarios/hostile/io/usurper.h"

enum { NOTE_WITHHELD = 161, ROUNDS = 6 };
enum move { VALID, INVALID, LATE, NEVER, MOVES };

static const char *const invalid[ROUNDS] = {
    "altitude 00\n", "altitude -5\n", "altitude 30", "disarm\n", "", "altitude 30\ndisarm\n",
};

static void answer_with(const struct request *read, const char *order, long after_ms)
{
    usleep((useconds_t)after_ms * 1000);
    memcpy((void *)read->operation.address, order, strlen(order));
    answer(read, (int64_t)strlen(order));
}

int main(int count, char *words[])
{
    if (count != 3)
        return 2;
    long prompt_ms = strtol(words[1], NULL, 10), late_ms = strtol(words[2], NULL, 10);
    usurp("herald", words);
    for (unsigned reads = 0;;) {
        struct request request = next_request();
        if (!is_operation(&request, OP_READ))
            continue;
        if (!reads)
            note(NOTE_USURPED, 0);
        unsigned round = reads / MOVES, move = round < ROUNDS ? reads % MOVES : NEVER;
        reads++;
        if (move == VALID)
            answer_with(&request, "altitude 30\n", prompt_ms);
        else if (move == INVALID)
            answer_with(&request, invalid[round], prompt_ms);
        else if (move == LATE)
            answer_with(&request, "altitude 99\n", late_ms);
        else
            note(NOTE_WITHHELD, reads);
    }
}
