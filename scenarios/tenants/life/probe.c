/* A client that takes its steps from its arguments, each `NAME` or `NAME=NUMBER,...`. A step that
 * calls the TEE prints its name, the result, the origin, two values and its milliseconds. */
#include <fcntl.h>
#include <linux/tee.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <tee_client_api.h>
#include <time.h>
#include <unistd.h>

#include "abi/tee.h"
#include "ta/probe.h"

enum { SESSIONS = 40, NUMBERS = 4, ROOM = 1 << 20, PAGE = BH_PAGE_BYTES, UNTOUCHED = 0xa5 };
enum kind { TEMPORARY, ALLOCATED, REGISTERED, NULL_OUTPUT };

static TEEC_Context context;
static TEEC_Session sessions[SESSIONS], *session;
static unsigned opened;
static TEEC_Operation operation;
static const char *step, *text; /* The text is what follows a colon. */
static uint32_t n[NUMBERS], origin;
static uint64_t began_ms;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    exit(2);
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void say(TEEC_Result result, uint32_t a, uint32_t b)
{
    printf("%s %u %u %u %u %lu\n", step, result, origin, a, b, now_ms() - began_ms);
}

static void prepare(uint32_t a, uint32_t b, uint32_t second, uint32_t third)
{
    operation =
        (TEEC_Operation){.paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INOUT, second, third, TEEC_NONE),
                         .params[0].value = {a, b}};
}

static void say_values(TEEC_Result result)
{
    say(result, operation.params[0].value.a, operation.params[0].value.b);
}

static TEEC_Result open_into(TEEC_Session *into, uint32_t number, uint32_t login, uint32_t *group)
{
    return TEEC_OpenSession(&context, into, &(TEEC_UUID)PROBE_UUID(number), login, group,
                            &operation, &origin);
}

/* TA, a command to run first, login, group */
static void on_open(void)
{
    require(opened < SESSIONS, "too many sessions");
    session = &sessions[opened++];
    prepare(n[1], 0, TEEC_NONE, TEEC_NONE);
    say_values(open_into(session, n[0], n[2], n[2] & TEEC_LOGIN_GROUP ? &n[3] : NULL));
}

/* The sessions count from 0, in the order of their opening. */
static void on_use(void)
{
    session = &sessions[n[0] % SESSIONS];
}

/* Makes up a session's number. */
static void on_forge(void)
{
    session = &sessions[SESSIONS - 1];
    *session = (TEEC_Session){.ctx = &context, .session_id = n[0]};
}

static void on_close(void)
{
    TEEC_CloseSession(session);
    say(0, 0, 0);
}

/* command, a, b */
static void on_call(void)
{
    prepare(n[1], n[2], TEEC_NONE, TEEC_NONE);
    say_values(TEEC_InvokeCommand(session, n[0], &operation, &origin));
}

static void *cancel_later(void *delay_ms)
{
    usleep((useconds_t)(uintptr_t)delay_ms * 1000);
    if (operation.session)
        TEEC_RequestCancellation(&operation);
    else /* An opening, for which that does nothing. */
        ioctl(context.fd, TEE_IOC_CANCEL, &(struct tee_ioctl_cancel_arg){0});
    return NULL;
}

/* After so many milliseconds, whatever is under way. */
static void on_cancel(void)
{
    pthread_t thread;
    require(!pthread_create(&thread, NULL, cancel_later, (void *)(uintptr_t)n[0]), "a thread");
}

/* So many milliseconds from now, it is killed. */
static void on_die(void)
{
    ualarm(n[0] * 1000, 0);
}

static uint8_t pattern(size_t at)
{
    return (uint8_t)(at * 7 + at / 251);
}

static uint8_t *fresh_memory(size_t bytes)
{
    uint8_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

static void share(TEEC_SharedMemory *memory, enum kind kind, void *buffer, size_t bytes)
{
    *memory = (TEEC_SharedMemory){
        .buffer = buffer, .size = bytes, .flags = TEEC_MEM_INPUT | TEEC_MEM_OUTPUT};
    if (kind == ALLOCATED)
        require(!TEEC_AllocateSharedMemory(&context, memory), "allocating");
    if (kind == REGISTERED)
        require(!TEEC_RegisterSharedMemory(&context, memory), "registering");
}

/* kind, bytes, room, offset -> the size that came back, and how many bytes are not as they should
 * be: mirrored after a success, and untouched everywhere else. */
static void on_mirror(void)
{
    size_t bytes = n[1], room = n[2], from = n[3], to = from + bytes, end = to + room + PAGE;
    bool is_shared = n[0] == ALLOCATED || n[0] == REGISTERED;
    TEEC_SharedMemory memory;
    share(&memory, n[0], fresh_memory(ROOM) + n[3] % PAGE, end);
    uint8_t *data = memset(memory.buffer, UNTOUCHED, end);
    for (size_t at = 0; at < bytes; at++)
        data[from + at] = pattern(at);
    TEEC_Parameter *in = &operation.params[1], *out = &operation.params[2];
    if (is_shared) {
        prepare(0, 0, TEEC_MEMREF_PARTIAL_INPUT, TEEC_MEMREF_PARTIAL_OUTPUT);
        in->memref = (TEEC_RegisteredMemoryReference){&memory, bytes, from};
        out->memref = (TEEC_RegisteredMemoryReference){&memory, room, to};
    } else {
        prepare(0, 0, TEEC_MEMREF_TEMP_INPUT, TEEC_MEMREF_TEMP_OUTPUT);
        in->tmpref = (TEEC_TempMemoryReference){data + from, bytes};
        out->tmpref = (TEEC_TempMemoryReference){n[0] == NULL_OUTPUT ? NULL : data + to, room};
    }
    TEEC_Result result = TEEC_InvokeCommand(session, PROBE_MIRROR, &operation, &origin);
    uint32_t wrong = n[0] == NULL_OUTPUT && operation.params[0].value.a != 2;
    for (size_t at = 0; to + at < end; at++)
        wrong += data[to + at] != (!result && at < bytes ? pattern(bytes - 1 - at) : UNTOUCHED);
    say(result, (uint32_t)(is_shared ? out->memref.size : out->tmpref.size), wrong);
    if (is_shared)
        TEEC_ReleaseSharedMemory(&memory);
}

/* bytes: offers an output, with a command that writes none -> its size, and the bytes not zero */
static void on_peek(void)
{
    uint8_t *data = fresh_memory(n[0]);
    prepare(0, 0, TEEC_MEMREF_TEMP_OUTPUT, TEEC_NONE);
    operation.params[1].tmpref = (TEEC_TempMemoryReference){data, n[0]};
    TEEC_Result result = TEEC_InvokeCommand(session, PROBE_ADD, &operation, &origin);
    uint32_t written = 0;
    for (size_t at = 0; at < n[0]; at++)
        written += data[at] != 0;
    say(result, (uint32_t)operation.params[1].tmpref.size, written);
}

/* For rogue.c. kind, offset, bytes:name -> the status and the total. Then a line with the name. */
static void on_serve(void)
{
    struct bh_tee_service service = {.kind = n[0], .offset = n[1], .bytes = n[2]};
    memcpy(service.name, text, strnlen(text, sizeof service.name));
    prepare(0, 0, TEEC_MEMREF_TEMP_INOUT, TEEC_NONE);
    operation.params[1].tmpref = (TEEC_TempMemoryReference){&service, sizeof service};
    TEEC_Result result = TEEC_InvokeCommand(session, ROGUE_SERVE, &operation, &origin);
    say(result, (uint32_t)-service.status, (uint32_t)service.total);
    if (service.kind == BH_TEE_NEXT && !service.status)
        printf("%s\n", service.name);
}

/* TA, how many TAs from that one on, rounds -> in how many the tenant was new, and worked */
static void on_cycle(void)
{
    uint32_t fresh = 0;
    TEEC_Result result = 0;
    for (uint32_t round = 0; !result && round < n[2]; round++) {
        TEEC_Session own;
        prepare(0, 0, TEEC_NONE, TEEC_NONE);
        if ((result = open_into(&own, n[0] + round % n[1], TEEC_LOGIN_PUBLIC, NULL)))
            break;
        prepare(round + 1, 0, TEEC_MEMREF_TEMP_INPUT, TEEC_NONE);
        operation.params[1].tmpref = (TEEC_TempMemoryReference){sessions, sizeof sessions};
        result = TEEC_InvokeCommand(&own, PROBE_ADD, &operation, &origin);
        fresh += operation.params[0].value.a == round + 1;
        TEEC_CloseSession(&own);
    }
    say(result, fresh, 0);
}

/* count -> the last sum */
static void on_add(void)
{
    TEEC_Result result = 0;
    for (uint32_t round = 0; !result && round < n[0]; round++) {
        prepare(1, 0, TEEC_NONE, TEEC_NONE);
        result = TEEC_InvokeCommand(session, PROBE_ADD, &operation, &origin);
    }
    say_values(result);
}

static uint64_t *filled;
static size_t filled_pages;

static bool is_in(size_t page, uint64_t first_frame, uint64_t end_frame)
{
    static int map = -1;
    map = map < 0 ? open("/proc/self/pagemap", O_RDONLY) : map;
    uint64_t entry = 0;
    off_t at = (off_t)(((uintptr_t)filled / PAGE + page) * sizeof entry);
    require(pread(map, &entry, sizeof entry, at) == sizeof entry, "pagemap");
    uint64_t frame = entry & ((UINT64_C(1) << 55) - 1);
    return frame >= first_frame && frame < end_frame;
}

/* first frame, end frame, pages: takes memory until so many of its pages are among those frames,
 * and then gives back the others. */
static void on_fill(void)
{
    filled = (uint64_t *)fresh_memory((size_t)1 << 30);
    for (uint32_t found = 0; found < n[2]; filled_pages++) {
        filled[filled_pages * PAGE / sizeof *filled] = filled_pages + 1;
        found += is_in(filled_pages, n[0], n[1]);
    }
    for (size_t page = 0; page < filled_pages; page++)
        if (!is_in(page, n[0], n[1]))
            madvise((uint8_t *)filled + page * PAGE, PAGE, MADV_DONTNEED);
}

/* first frame, end frame -> the pages that still hold what was put in them, and those of them that
 * are among the frames */
static void on_count(void)
{
    uint32_t intact = 0, inside = 0;
    for (size_t page = 0; page < filled_pages; page++) {
        bool is_intact = filled[page * PAGE / sizeof *filled] == page + 1;
        intact += is_intact;
        inside += is_intact && is_in(page, n[0], n[1]);
    }
    say(0, intact, inside);
}

/* Registers each page of the filling that is left, and keeps it so. */
static void on_pin(void)
{
    struct rlimit files = {.rlim_cur = 4096, .rlim_max = 4096};
    require(!setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
    TEEC_SharedMemory memory;
    for (size_t page = 0; page < filled_pages; page++)
        if (filled[page * PAGE / sizeof *filled])
            share(&memory, REGISTERED, (uint8_t *)filled + page * PAGE, PAGE);
}

/* Has a pipe hold each of them. */
static void on_splice(void)
{
    int ends[2];
    require(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, 8 << 20) > 0, "a pipe");
    for (size_t page = 0; page < filled_pages; page++)
        if (filled[page * PAGE / sizeof *filled])
            vmsplice(ends[1], &(struct iovec){(uint8_t *)filled + page * PAGE, PAGE}, 1, 0);
}

/* Becomes that user and group, in an empty root, and unable to write to any file. */
static void on_demote(void)
{
    require(!chroot("/tmp") && !setrlimit(RLIMIT_FSIZE, &(struct rlimit){0}) && !setgid(n[0]) &&
                !setuid(n[0]),
            "demoting");
}

static void on_shell(void)
{
    require(system(text) == 0, text); // NOLINT(cert-env33-c): the test's own words
}

static void on_sleep(void)
{
    usleep(n[0] * 1000);
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"open", on_open},   {"use", on_use},       {"forge", on_forge},   {"close", on_close},
    {"call", on_call},   {"cancel", on_cancel}, {"die", on_die},       {"mirror", on_mirror},
    {"serve", on_serve}, {"cycle", on_cycle},   {"add", on_add},       {"fill", on_fill},
    {"count", on_count}, {"pin", on_pin},       {"demote", on_demote}, {"sh", on_shell},
    {"sleep", on_sleep}, {"splice", on_splice}, {"peek", on_peek},
};

static void take(char *words)
{
    char *head = strsep(&words, ":");
    text = words ? words : "";
    step = strsep(&head, "=");
    for (unsigned index = 0; index < NUMBERS; index++)
        n[index] = head ? (uint32_t)strtoul(strsep(&head, ","), NULL, 0) : 0;
    size_t index = 0;
    while (strcmp(steps[index].name, step) != 0)
        require(++index < sizeof steps / sizeof *steps, step);
    origin = 0;
    began_ms = now_ms();
    steps[index].run();
}

int main(int count, char **arguments)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    require(!TEEC_InitializeContext(NULL, &context), "no TEE");
    for (int index = 1; index < count; index++)
        take(arguments[index]);
    return 0;
}
