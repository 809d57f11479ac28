/* The main loop. Each round gives every chore that has work one turn, so none starves another. */
#include "parts.h"

static struct chore *chores[BH_MAX_WAIT];
static size_t count;

void chore_add(struct chore *chore)
{
    for (size_t index = 0; index < count; index++)
        if (chores[index] == chore)
            return;
    if (count == BH_MAX_WAIT)
        give_up("the runtime has too many chores");
    chores[count++] = chore;
}

static void run(struct chore *chore)
{
    chore->due_ns = BH_NEVER;
    jiffies_update();
    chore->run();
}

void chores_run(void)
{
    /* A wait tells only of the first source with news, so that one then goes to the back. */
    for (size_t first = 0;;) {
        struct bh_source *sources[BH_MAX_WAIT];
        size_t owners[BH_MAX_WAIT], heard = 0;
        uint64_t due_ns = BH_NEVER;
        for (size_t step = 0; step < count; step++) {
            size_t index = (first + step) % count;
            due_ns = chores[index]->due_ns < due_ns ? chores[index]->due_ns : due_ns;
            owners[heard] = index;
            if (chores[index]->source)
                sources[heard++] = chores[index]->source;
        }
        int news = bh_wait(sources, heard, due_ns);
        if (news >= 0) {
            run(chores[owners[news]]);
            first = owners[news] + 1;
        }
        uint64_t now_ns = bh_now_ns();
        for (size_t index = 0; index < count; index++)
            if (chores[index]->due_ns <= now_ns)
                run(chores[index]);
    }
}
