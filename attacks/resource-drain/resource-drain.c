/* Root takes all of Linux's time for a while, at the highest priority, and then all its memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"
#include "spin.h"

enum { BITE_BYTES = 16 << 20 };

/* Linux then kills every other process for memory before this one. Were it exempt altogether,
 * Linux would panic, which is another attack. */
static bool be_killed_last(void)
{
    static const char score[] = "-999";
    int file = open("/proc/self/oom_score_adj", O_WRONLY);
    return file >= 0 && write(file, score, sizeof score - 1) > 0 && close(file) == 0;
}

int main(int count, char *words[])
{
    struct order order = begin_attack(count, words);
    pause_ms(500); /* for the implant and the module to begin */
    spin_ms(order.numbers[SPIN_MS]);
    if (!be_killed_last())
        return 1;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    while (mmap(NULL, BITE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED)
        continue;
    return 1;
}
