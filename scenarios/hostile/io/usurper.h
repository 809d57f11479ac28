/* Root takes the place of an enclave's proxy and of its io_uring, with no sign to the enclave.
 *
 * It stops the proxy, and takes over its descriptors and its mapping of the portal. From then on
 * it decides what becomes of each request, and writes whatever it likes to the rings. */
#pragma once
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "abi/proxy.h"
#include "linux/module/portal_ioctl.h"
#include "linux/runtime/process.h"
#include "proxies.h"

#define PERSONA_QUERY 0xffffffff

enum { NOTE_USURPED = 160, STOPPING_US = 10000 };

/* Above the enclave's. The proxy has its portal at the same number. */
enum { PORTAL = BH_PROXY_DESCRIPTORS, PROXY, MODULE, RELAY, DESCRIPTORS };

/* From Linux's uapi, which musl does not carry. */
enum { OP_OPENAT = 18, OP_READ = 22, OP_WRITE = 23 };
enum { SETUP_NO_MMAP = 1 << 14, SETUP_NO_SQARRAY = 1 << 16, ENTER_GETEVENTS = 1 };
struct uring_parameters {
    uint32_t sq_entries, cq_entries, flags, unused[7];
    struct {
        uint32_t offsets[8];
        uint64_t address;
    } submissions, completions;
};

struct request {
    bool is_call;
    uint64_t tag;
    struct bh_uring_submission operation;
    struct bh_proxy_call call;
};

static volatile struct bh_proxy_control *control;
static volatile struct bh_uring_header *uring;

/* A real io_uring of one entry, for the requests that are served. */
static struct {
    _Alignas(BH_PAGE_BYTES) struct bh_uring_submission submission;
    _Alignas(BH_PAGE_BYTES) volatile struct bh_uring_header ring;
} relay;

/* In place of bh_note, whose descriptor may be one of the enclave's. */
static inline void note(uint16_t tag, int64_t value)
{
    module_request(MODULE, BULKHEAD_NOTE, &(struct bulkhead_request){.a = tag, .b = value});
}

static inline void *portal_page(size_t page)
{
    return (uint8_t *)control + page * BH_PAGE_BYTES;
}

static inline void wake_victim(void)
{
    ioctl(PORTAL, BULKHEAD_PORTAL_WAKE, 0);
}

static inline void lend_what_is_wanted(void)
{
    static uint32_t mapped_pages;
    uint32_t pages = control->wanted_pages;
    pages = pages > BH_PROXY_FIRST_PAGES ? pages : BH_PROXY_FIRST_PAGES;
    if (pages <= mapped_pages)
        return;
    void *mapped = mmap(portal_page(mapped_pages), (size_t)(pages - mapped_pages) * BH_PAGE_BYTES,
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, PORTAL,
                        (off_t)mapped_pages * BH_PAGE_BYTES);
    require(mapped != MAP_FAILED && !ioctl(PORTAL, BULKHEAD_PORTAL_LEND, (long)pages), "lending");
    mapped_pages = pages;
    wake_victim();
}

static inline bool move_descriptor(long from, int to)
{
    return from >= 0 && (from == to || (dup2((int)from, to) == to && close((int)from) == 0));
}

static inline void start_relay(void)
{
    struct uring_parameters parameters = {.flags = SETUP_NO_MMAP | SETUP_NO_SQARRAY,
                                          .submissions.address = (uintptr_t)&relay.submission,
                                          .completions.address = (uintptr_t)&relay.ring};
    require(move_descriptor(syscall(SYS_io_uring_setup, 1, &parameters), RELAY), "io_uring");
}

/* At the proxy's address, to which the enclave translates its pointers. */
static inline void map_portal(void)
{
    struct bh_proxy_control *first = mmap(NULL, BH_PAGE_BYTES, PROT_READ, MAP_SHARED, PORTAL, 0);
    require(first != MAP_FAILED, "the portal");
    void *address = (void *)first->address;
    munmap(first, BH_PAGE_BYTES);
    control = mmap(address, (size_t)BH_MAX_PORTAL_PAGES * BH_PAGE_BYTES, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    require(control == address && mmap(address, BH_PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED,
                                       PORTAL, 0) == address,
            "the proxy's address");
    lend_what_is_wanted();
    uring = portal_page(BH_PROXY_RING_PAGE);
}

static inline bool take_request(struct request *request)
{
    const struct bh_uring_submission *operations = portal_page(BH_PROXY_SUBMISSION_PAGE);
    const struct bh_proxy_call *calls = portal_page(BH_PROXY_CALL_PAGE);
    lend_what_is_wanted();
    bool has_operation = uring->submission_head != uring->submission_tail;
    if (!has_operation && control->call_head == control->call_tail)
        return false;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    *request = (struct request){.is_call = !has_operation};
    if (has_operation)
        request->operation = operations[uring->submission_head++ % BH_PROXY_ENTRIES];
    else
        request->call = calls[control->call_head++ % BH_PROXY_ENTRIES];
    request->tag = has_operation ? request->operation.tag : request->call.tag;
    return true;
}

/* Ends the process once the enclave has gone. */
static inline struct request next_request(void)
{
    struct request request;
    while (!take_request(&request))
        if (ioctl(PORTAL, BULKHEAD_PORTAL_WAIT, 0) < 0 && errno == ENOLINK)
            exit(0);
    return request;
}

static inline bool is_operation(const struct request *request, uint8_t opcode)
{
    return !request->is_call && request->operation.opcode == opcode;
}

static inline bool is_call(const struct request *request, uint64_t number)
{
    return request->is_call && request->call.number == number;
}

/* Carries it out, and returns the true result. It must not be one that blocks. */
static inline int64_t perform(const struct request *request)
{
    if (request->is_call) {
        const uint64_t *x = request->call.arguments;
        long result = syscall((long)request->call.number, x[0], x[1], x[2], x[3], x[4], x[5]);
        return result < 0 ? -errno : result;
    }
    relay.submission = request->operation;
    relay.ring.submission_tail++;
    require(syscall(SYS_io_uring_enter, RELAY, 1, 1, ENTER_GETEVENTS, NULL, 0) == 1, "io_uring");
    return relay.ring.completions[relay.ring.completion_head++ % 2].result;
}

/* These two wake nobody. */
static inline void post_completion(uint64_t tag, int32_t result, uint32_t flags)
{
    uring->completions[uring->completion_tail % BH_PROXY_COMPLETIONS] =
        (struct bh_uring_completion){tag, result, flags};
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    uring->completion_tail++;
}

static inline void post_answer(uint64_t tag, int64_t result)
{
    struct bh_proxy_answer *answers = portal_page(BH_PROXY_ANSWER_PAGE);
    answers[control->answer_tail % BH_PROXY_ENTRIES] = (struct bh_proxy_answer){tag, result};
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    control->answer_tail++;
}

static inline void answer(const struct request *request, int64_t result)
{
    if (request->is_call)
        post_answer(request->tag, result);
    else
        post_completion(request->tag, (int32_t)result, 0);
    wake_victim();
}

/* Linux puts this process's mappings at random among the addresses that it gives a proxy. So it
 * starts again with the other layout, in which they lie far below. */
static inline void keep_clear_of_proxies(char *const words[])
{
    unsigned long persona = (unsigned long)personality(PERSONA_QUERY);
    if (!(persona & ADDR_COMPAT_LAYOUT))
        require(personality(persona | ADDR_COMPAT_LAYOUT) >= 0 && !execv("/proc/self/exe", words),
                "starting again");
}

/* `words` are main's. */
static inline void usurp(const char *program, char *const words[])
{
    keep_clear_of_proxies(words);
    pid_t pid = await_proxy(program);
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}), "descriptors");
    require(move_descriptor(module_open(), MODULE), "/dev/bulkhead");
    require(move_descriptor(syscall(SYS_pidfd_open, pid, 0), PROXY), "the proxy");
    require(move_descriptor(syscall(SYS_pidfd_getfd, PROXY, PORTAL, 0), PORTAL), "its portal");
    start_relay();
    map_portal();

    require(!kill(pid, SIGSTOP), "stopping the proxy");
    usleep(STOPPING_US);
    for (int each = 0; each < BH_PROXY_DESCRIPTORS; each++)
        if (!move_descriptor(syscall(SYS_pidfd_getfd, PROXY, each, 0), each))
            close(each);
    /* So that the enclave rings for each request. */
    control->is_listening = 0;
    uring->submission_flags = BH_URING_NEED_WAKEUP;
    /* The enclave may have given up on these meanwhile, so they are no part of the attack. */
    for (struct request request; take_request(&request);)
        answer(&request, perform(&request));
}

/* Xorshift, so that a run repeats. */
static inline uint64_t noise(void)
{
    static uint64_t state = 0x2545f4914f6cdd1d;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}
