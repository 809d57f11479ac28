/* evict KILLS REUSE_MIB: kills the victim's proxy, and at once takes and overwrites the memory that
 * Linux has freed last. It does so again each time that the victim has a new proxy. */
#include "../../scenarios/hostile/io/proxies.h"

enum { NOTE_KILLING = 173, NOTE_REUSED = 174, NOTE_COUNTED = 175, NOTE_LEAKED = 176 };
enum { DYING_US = 20000, MIB = 1 << 20 };

static long lent_pages(void)
{
    char text[32];
    require(read_text("/sys/module/bulkhead/parameters/lent_pages", text, sizeof text), "module");
    return strtol(text, NULL, 10);
}

/* A pipe's pages are of the same kind as a portal's, and a process's own are not. The pipe is kept,
 * so that the victim's next proxy does not get them. */
static void reuse_memory(long mib)
{
    static char junk[64 << 10];
    memset(junk, 0x55, sizeof junk);
    int ends[2];
    require(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, mib * MIB) >= 0, "a pipe");
    for (long left = mib * MIB; left > 0; left -= (long)sizeof junk)
        require(write(ends[1], junk, sizeof junk) == sizeof junk, "filling the pipe");
    bh_note(NOTE_REUSED, mib);
}

int main(int count, char *words[])
{
    if (count != 3)
        return 2;
    long kills = strtol(words[1], NULL, 10), reuse_mib = strtol(words[2], NULL, 10);
    pid_t proxy = await_proxy("tenant");
    long at_first = lent_pages();
    for (; kills > 0; kills--) {
        bh_note(NOTE_KILLING, proxy);
        require(!kill(proxy, SIGKILL), "killing the proxy");
        usleep(DYING_US);
        reuse_memory(reuse_mib);
        while (find_proxy("tenant") == proxy)
            usleep(LOOK_AGAIN_US);

        /* The new proxy lends as much as the old one did. */
        proxy = await_proxy("tenant");
        long more = lent_pages() - at_first;
        bh_note(NOTE_COUNTED, more);
        if (more > 0)
            bh_note(NOTE_LEAKED, more);
    }
    return 0;
}
