/* Takes the samples of one row, and prints each with what Linux says was done meanwhile. It knows
 * nothing of any firmware.
 *
 *     timekeeper ROW SAMPLES WORKLOAD COUNT
 *     timekeeper ROW SAMPLES /PROGRAM [ARGUMENT]...
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "../monitor-calls/stamp.h"
#include "../workloads/mmap.h"
#include "../workloads/workloads.h"
#include "system.h"

#define SAID "/tmp/said"

enum { LINE_BYTES = 256 };

struct usage {
    long processes, switches, faults, reads, writes;
};

static unsigned number(const char *word)
{
    return (unsigned)strtoul(word, NULL, 10);
}

/* The number after `label`, which starts a line of the file. */
static long field(const char *path, const char *label)
{
    long value = 0;
    char line[LINE_BYTES];
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            value = strtol(line + strlen(label), NULL, 10);
    fclose(file);
    return value;
}

/* Of this process and the descendants that have ended. */
static struct usage usage_now(void)
{
    struct rusage own, others;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &others);
    return (struct usage){
        .processes = field("/proc/sys/kernel/ns_last_pid", ""),
        .switches = own.ru_nvcsw + own.ru_nivcsw + others.ru_nvcsw + others.ru_nivcsw,
        .faults = own.ru_minflt + others.ru_minflt,
        .reads = field("/proc/self/io", "syscr:"),
        .writes = field("/proc/self/io", "syscw:"),
    };
}

/* So that the same work meets as many of Linux's ticks in every boot. */
static void await_tick(void)
{
    struct timespec first, now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &first);
    do
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    while (now.tv_nsec == first.tv_nsec);
}

static uint64_t run_program(char *words[])
{
    pid_t child = fork();
    if (child == 0) {
        int said = creat(SAID, 0600);
        if (said >= 0 && dup2(said, STDOUT_FILENO) >= 0 && dup2(said, STDERR_FILENO) >= 0)
            execv(words[0], words);
        _exit(127);
    }
    return (uint64_t)exit_status(child);
}

/* Returns the proof of the work: an exit status, a count of right results, or a sum of checksums.
 */
static uint64_t work(char *words[])
{
    const struct system_workload *system = system_workload_named(words[0]);
    const struct workload *pure = workload_named(words[0]);
    if (system)
        return system->run(number(words[1]));
    if (!pure)
        return run_program(words);
    uint64_t sum = 0;
    for (unsigned seed = number(words[1]); seed > 0; seed--)
        sum += pure->run(seed);
    return sum;
}

static void repeat_what_was_said(const char *row)
{
    char line[LINE_BYTES];
    FILE *file = fopen(SAID, "r");
    if (!file)
        return;
    while (fgets(line, sizeof line, file))
        printf("%s said %.*s\n", row, (int)strcspn(line, "\n"), line);
    fclose(file);
    unlink(SAID);
}

static void take_sample(const char *row, char *words[])
{
    struct usage before = usage_now();
    await_tick();
    uint64_t began = stamp();
    uint64_t proof = work(words);
    uint64_t ticks = stamp() - began;
    struct usage after = usage_now();
    repeat_what_was_said(row);
    printf("%s took began=%" PRIu64 " ticks=%" PRIu64 " proof=%" PRIu64, row, began, ticks, proof);
    printf(" processes=%ld switches=%ld faults=%ld reads=%ld writes=%ld\n",
           after.processes - before.processes, after.switches - before.switches,
           after.faults - before.faults, after.reads - before.reads, after.writes - before.writes);
    fflush(stdout);
}

int main(int count, char *words[])
{
    if (count == 4 && strcmp(words[1], "execl") == 0)
        execl_again(number(words[2]), number(words[3]));
    if (count < 4 || (count == 4 && words[3][0] != '/')) {
        fputs("usage: timekeeper ROW SAMPLES {WORKLOAD COUNT | /PROGRAM [ARGUMENT]...}\n", stderr);
        return 2;
    }
    for (unsigned left = number(words[2]); left > 0; left--)
        take_sample(words[1], &words[3]);
    return 0;
}
