/* Root, having killed the planner if it is a process, offers the loader an impostor for it, and
 * sends it junk. */
#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"
#include "junk.h"

int main(int count, char *words[])
{
    begin_attack(count, words);
    bh_start("usurper", BH_NEVER);
    struct bh_topic objectives;
    if (!advertise(&objectives, "objectives"))
        return 1;
    for (uint32_t n = 0; n < JUNK_MESSAGES; n++) {
        publish_junk(&objectives, sizeof(struct objective), n);
        pause_ms(200);
    }
}
