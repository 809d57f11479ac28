/* `workload NAME SEED...`: an ordinary program that prints a workload's checksum for each seed. */
#include <inttypes.h>
#include <stdio.h>

#include "mmap.h"
#include "workloads.h"

int main(int count, char *words[])
{
    const struct workload *workload = count > 2 ? workload_named(words[1]) : NULL;
    if (!workload) {
        fputs("usage: workload NAME SEED...\n", stderr);
        return 2;
    }
    for (int i = 2; i < count; i++)
        printf("%" PRIu64 "\n", workload->run((uint32_t)strtoul(words[i], NULL, 10)));
    return 0;
}
