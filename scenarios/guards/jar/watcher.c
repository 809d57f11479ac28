/* Watches four words with Linux's own watchpoints, and writes them around each order that it is
 * given for the exerciser. Prints how often each was hit. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WATCHPOINTS = 4, PERF_TYPE_BREAKPOINT = 5, HW_BREAKPOINT_W = 2 };
enum { EXCLUDE_KERNEL = 1 << 5, EXCLUDE_HYPERVISOR = 1 << 6 };

/* The start of Linux's struct perf_event_attr, whose header musl lacks. */
struct event {
    uint32_t type, size;
    uint64_t config, period, sample_type, read_format, flags;
    uint32_t wakeup, access;
    uint64_t address, bytes;
};

/* On a page of their own, as Linux gives a hit nearby to the closest watchpoint. */
static _Alignas(4096) volatile uint64_t words[WATCHPOINTS][128];

static void touch(void)
{
    for (int i = 0; i < WATCHPOINTS; i++)
        for (int times = 0; times <= i; times++)
            words[i][0] = 1;
}

int main(int count, char **orders)
{
    int events[WATCHPOINTS], device = open("/dev/exerciser", O_WRONLY);

    for (int i = 0; i < WATCHPOINTS; i++) {
        struct event event = {
            .type = PERF_TYPE_BREAKPOINT,
            .size = sizeof(event),
            .flags = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR,
            .access = HW_BREAKPOINT_W,
            .address = (uintptr_t)words[i],
            .bytes = sizeof(uint64_t),
        };
        events[i] = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
        if (events[i] < 0 || device < 0) {
            perror("watcher");
            return 1;
        }
    }
    touch();
    for (int i = 1; i < count; i++) {
        printf("%s ", write(device, orders[i], strlen(orders[i])) < 0 ? "failed" : "done");
        touch();
    }
    for (int i = 0; i < WATCHPOINTS; i++) {
        uint64_t hits;
        if (read(events[i], &hits, sizeof(hits)) != sizeof(hits))
            return 1;
        printf("%d%c", (int)hits, i < WATCHPOINTS - 1 ? ' ' : '\n');
    }
    return 0;
}
