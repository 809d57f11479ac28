/* A program as a Linux process, run as well as Linux allows: SCHED_FIFO, with locked memory.
 * Init names it in BULKHEAD_PROGRAM, and the rules give its priority and period. */
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/trace.h"

static int own_descriptor;
static uint8_t own_program = BH_PROGRAM_LINUX;
static struct bh_program_rule own_rule;

_Noreturn static void fail(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

int module_open(void)
{
    int descriptor = open("/dev/bulkhead", O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        fail("/dev/bulkhead");
    return descriptor;
}

void module_leave(void)
{
    close(own_descriptor);
    own_descriptor = -1;
}

int module_request(int descriptor, int command, struct bulkhead_request *request)
{
    request->program = own_program;
    if (ioctl(descriptor < 0 ? own_descriptor : descriptor, command, request) < 0)
        return errno == ENOMEM ? BH_E_QUOTA : errno == EPERM ? BH_E_DENIED : BH_E_INVALID;
    return request->result;
}

__attribute__((constructor)) static void join(void)
{
    own_descriptor = module_open();
    const char *name = getenv("BULKHEAD_PROGRAM");
    struct bulkhead_request request = {0};
    if (!name || !pad_name(request.name, name))
        return;
    int program = module_request(-1, BULKHEAD_FIND_PROCESS, &request);
    if (program < 0)
        return;
    own_program = (uint8_t)program;
    own_rule = request.rule;

    struct sched_param priority = {.sched_priority = (int)own_rule.priority + 1};
    errno = pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority);
    if (errno || mlockall(MCL_CURRENT | MCL_FUTURE) < 0)
        fail("real-time scheduling");
}

const struct bh_program_rule *process_rule(void)
{
    return &own_rule;
}

struct timespec time_until(uint64_t deadline_ticks)
{
    uint64_t now = now_ticks();
    uint64_t left_ns = deadline_ticks > now ? ns_from_ticks(deadline_ticks - now) : 0;
    return (struct timespec){(time_t)(left_ns / BH_SECOND), (long)(left_ns % BH_SECOND)};
}

int bh_next_period(void)
{
    static uint64_t release_ticks, started_ticks;
    uint64_t period_ticks = ticks_from_ns(own_rule.period_us * UINT64_C(1000));
    if (!period_ticks)
        return BH_E_INVALID;
    if (release_ticks)
        module_request(-1, BULKHEAD_JOB_DONE,
                       &(struct bulkhead_request){.a = release_ticks, .b = started_ticks});
    /* As in the kernel: after an overrun, the latest release runs if it still has time. */
    uint64_t now = now_ticks();
    uint64_t latest = now - now % period_ticks;
    bool has_time = release_ticks && latest > release_ticks &&
                    now - latest < ticks_from_ns(own_rule.deadline_us * UINT64_C(1000));
    release_ticks = has_time ? latest : latest + period_ticks;
    bh_sleep_until(ns_from_ticks(release_ticks));
    started_ticks = now_ticks();
    return BH_OK;
}

/* NULL if the file is missing or empty. */
static void *map_file(const char *path, size_t *bytes)
{
    struct stat about;
    void *memory = MAP_FAILED;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && fstat(file, &about) == 0)
        memory = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    *bytes = memory == MAP_FAILED ? 0 : (size_t)about.st_size;
    return memory == MAP_FAILED ? NULL : memory;
}

const void *bh_settings(size_t *bytes)
{
    static const void *settings;
    static size_t settings_bytes;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/etc/bulkhead/%s.settings", own_rule.name);
    if (!settings)
        settings = map_file(path, &settings_bytes);
    if (bytes)
        *bytes = settings_bytes;
    return settings;
}

void *bh_payload(size_t *bytes)
{
    if (bytes)
        *bytes = 0;
    return NULL;
}

int start_image_file(const char *path)
{
    size_t bytes;
    void *image = map_file(path, &bytes);
    if (!image)
        return access(path, R_OK) ? BH_E_NOT_FOUND : BH_E_FORMAT;
    int status = module_request(-1, BULKHEAD_START,
                                &(struct bulkhead_request){.a = (uint64_t)image, .b = bytes});
    munmap(image, bytes);
    return status;
}

int bh_start(const char *name, uint64_t deadline_ns)
{
    (void)deadline_ns; /* The loader runs ahead of Linux, in Linux's time, until it is done. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/lib/bulkhead/%s.img", name);
    return start_image_file(path);
}

int bh_spawn(const char *name, const struct bh_donation *donation, uint64_t deadline_ns)
{
    (void)name, (void)donation, (void)deadline_ns; /* No enclave is of Linux's partition. */
    return BH_E_DENIED;
}

void bh_random(void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t drawn = getrandom((uint8_t *)data + done, bytes - done, 0);
        if (drawn < 0 && errno != EINTR)
            fail("getrandom");
        done += drawn > 0 ? (size_t)drawn : 0;
    }
}

void bh_yield(void)
{
    sched_yield();
}

void bh_exit(int status)
{
    exit(status);
}

int bh_shutdown(void)
{
    return module_request(-1, BULKHEAD_SHUTDOWN, &(struct bulkhead_request){0});
}

void backend_log(const char *text, size_t bytes)
{
    struct bulkhead_request request = {.a = bytes};
    memcpy(request.text, text, bytes);
    module_request(-1, BULKHEAD_LOG, &request);
}

void bh_note(uint16_t tag, int64_t value)
{
    module_request(-1, BULKHEAD_NOTE, &(struct bulkhead_request){.a = tag, .b = (uint64_t)value});
}
