/* Linux's command `read-field NUMBER FILE LINE`: times reads of an open file, which must each give
 * that line. */
#include <bulkhead.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../benchmarks.h"
#include "../linux_pace.h"
#include "../monitor-calls/stamp.h"
#include "agreed.h"

/* The rules let Linux ask a driver 100 times a second. */
enum { TICKS_BETWEEN = 3 };

int main(int count, char *words[])
{
    int file = count == 4 ? open(words[2], O_RDONLY) : -1;
    if (file < 0 ||
        pthread_setschedparam(pthread_self(), SCHED_FIFO,
                              &(struct sched_param){.sched_priority = 1}) ||
        mlockall(MCL_CURRENT | MCL_FUTURE))
        return EXIT_FAILURE;
    uint16_t number = (uint16_t)strtoul(words[1], NULL, 10);
    size_t due_bytes = strlen(words[3]);
    int64_t wrong = 0;
    /* The first read has sysfs allocate its buffer, and is not a sample. */
    for (int sample = -1; sample < READS; sample++) {
        char text[256];
        for (int tick = 0; tick < TICKS_BETWEEN; tick++)
            pace();
        uint64_t began = stamp();
        ssize_t bytes = pread(file, text, sizeof text, 0);
        uint64_t ended = stamp();
        wrong += bytes != (ssize_t)due_bytes + 1 || memcmp(text, words[3], due_bytes) != 0;
        if (sample >= 0)
            bh_note(NOTE_SAMPLE + number, (int64_t)(ended - began));
    }
    bh_note(NOTE_WRONG + number, wrong);
    return EXIT_SUCCESS;
}
