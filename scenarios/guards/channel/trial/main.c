/* trial NAME [ARGUMENT] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

struct bh_channel channel;

static int try_exit(const char *status)
{
    return (int)strtol(status, NULL, 10);
}

static const struct {
    const char *name;
    int (*function)(const char *argument);
} trials[] = {
    {"echo", try_echo},         {"ping", try_ping},           {"flood", try_flood},
    {"half", try_half},         {"report", try_report},       {"failing", try_failing},
    {"sizes", try_sizes},       {"addresses", try_addresses}, {"holding", try_holding},
    {"libc", try_libc},         {"signals", try_signals},     {"bulkhead", try_bulkhead},
    {"pestered", try_pestered}, {"fault", try_fault},         {"call", try_call},
    {"exit", try_exit},
};

int main(int count, char *words[])
{
    int status = bh_channel_open(&channel);
    if (status < 0) {
        printf("open: %s\n", bh_status_text(status));
        return 1;
    }
    for (size_t i = 0; count > 1 && i < sizeof trials / sizeof *trials; i++)
        if (strcmp(words[1], trials[i].name) == 0)
            return trials[i].function(count > 2 ? words[2] : "");
    puts("no such trial");
    return 2;
}
