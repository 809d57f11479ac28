/* The portal's pages as one growing range, and the io_uring that lives in them. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proxy.h"

/* From Linux's uapi, which musl does not carry. The last flag needs Linux 6.6. */
enum {
    IORING_SETUP_SQPOLL = 1 << 1,
    IORING_SETUP_CQSIZE = 1 << 3,
    IORING_SETUP_SUBMIT_ALL = 1 << 7,
    IORING_SETUP_NO_MMAP = 1 << 14,
    IORING_SETUP_NO_SQARRAY = 1 << 16,
    IORING_ENTER_GETEVENTS = 1,
    IORING_ENTER_SQ_WAKEUP = 2,
    IORING_REGISTER_EVENTFD = 4,
};

struct io_uring_params {
    uint32_t sq_entries, cq_entries, flags, sq_thread_cpu, sq_thread_idle, features, unused[4];
    struct {
        uint32_t head, tail, ring_mask, ring_entries, flags, dropped, array, unused;
        uint64_t user_addr;
    } sq_off;
    struct {
        uint32_t head, tail, ring_mask, ring_entries, overflow, cqes, flags, unused;
        uint64_t user_addr;
    } cq_off;
};

enum { POLL_IDLE_MS = 1 }; /* the least: Linux rounds it up to one or two ticks */

struct bh_proxy_control *control;
struct bh_uring_header *uring;

static pthread_mutex_t growing = PTHREAD_MUTEX_INITIALIZER;
static uint32_t most_pages, mapped_pages, lent_pages;

static bool map_up_to(uint32_t pages)
{
    if (pages <= mapped_pages)
        return true;
    void *first = page_at(mapped_pages);
    size_t bytes = (size_t)(pages - mapped_pages) * BH_PAGE_BYTES;
    if (mmap(first, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, PORTAL,
             (off_t)mapped_pages * BH_PAGE_BYTES) != MAP_FAILED) {
        mapped_pages = pages;
        return true;
    }
    /* The failure has left a hole, which nothing else may take. */
    int error = errno;
    if (mmap(first, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        session_fail("keeping room for the portal");
    errno = error;
    return false;
}

static bool is_laid_out_as_agreed(const struct io_uring_params *given)
{
#define AT(field) offsetof(struct bh_uring_header, field)
    return given->sq_entries == BH_PROXY_ENTRIES && given->cq_entries == BH_PROXY_COMPLETIONS &&
           given->sq_off.head == AT(submission_head) && given->sq_off.tail == AT(submission_tail) &&
           given->cq_off.head == AT(completion_head) && given->cq_off.tail == AT(completion_tail) &&
           given->sq_off.flags == AT(submission_flags) &&
           given->cq_off.flags == AT(completion_flags) && given->cq_off.cqes == AT(completions);
}

static void start_uring(void)
{
    struct io_uring_params parameters = {
        .cq_entries = BH_PROXY_COMPLETIONS,
        .flags = IORING_SETUP_SQPOLL | IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_NO_MMAP | IORING_SETUP_NO_SQARRAY,
        .sq_thread_idle = POLL_IDLE_MS,
        .sq_off.user_addr = (uintptr_t)page_at(BH_PROXY_SUBMISSION_PAGE),
        .cq_off.user_addr = (uintptr_t)uring,
    };
    int ring = (int)syscall(SYS_io_uring_setup, BH_PROXY_ENTRIES, &parameters);
    if (ring < 0 || dup3(ring, URING, O_CLOEXEC) < 0)
        session_fail("io_uring with a poll thread, in the portal's pages");
    close(ring);
    errno = EPROTO;
    if (!is_laid_out_as_agreed(&parameters))
        session_fail("this Linux's layout of io_uring");

    uring->completion_flags = BH_URING_NO_WAKE;
    int events = eventfd(0, EFD_CLOEXEC);
    if (events < 0 || syscall(SYS_io_uring_register, URING, IORING_REGISTER_EVENTFD, &events, 1) ||
        ioctl(PORTAL, BULKHEAD_PORTAL_WATCH, (long)events))
        session_fail("waking the enclave on completions");
    close(events);
}

void portal_prepare(uint32_t allowed_pages)
{
    most_pages = allowed_pages;
    control = mmap(NULL, (size_t)most_pages * BH_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0);
    if (control == MAP_FAILED ||
        !map_up_to(most_pages < BH_PROXY_FIRST_PAGES ? most_pages : BH_PROXY_FIRST_PAGES))
        session_fail("the portal's first pages");
    uring = page_at(BH_PROXY_RING_PAGE);
    control->version = BH_PROXY_VERSION;
    control->pid = (uint32_t)getpid();
    control->address = (uintptr_t)control;
    start_uring();
}

static void lend_up_to(uint32_t pages)
{
    if (map_up_to(pages) && ioctl(PORTAL, BULKHEAD_PORTAL_LEND, (long)pages) == 0)
        STORE(lent_pages, pages);
    else
        STORE(control->refusals, control->refusals + 1);
    ioctl(PORTAL, BULKHEAD_PORTAL_WAKE, 0);
}

void portal_lend_first(void)
{
    pthread_mutex_lock(&growing);
    lend_up_to(mapped_pages);
    pthread_mutex_unlock(&growing);
}

static bool wants_pages(void)
{
    return LOAD(control->wanted_pages) > LOAD(lent_pages);
}

static bool has_submissions(void)
{
    return LOAD(uring->submission_tail) != LOAD(uring->submission_head);
}

bool portal_has_chores(void)
{
    return has_submissions() || wants_pages();
}

void portal_do_chores(void)
{
    uint32_t flags = LOAD(uring->submission_flags);
    if (flags & BH_URING_OVERFLOW || (flags & BH_URING_NEED_WAKEUP && has_submissions()))
        syscall(SYS_io_uring_enter, URING, 0, 0, IORING_ENTER_SQ_WAKEUP | IORING_ENTER_GETEVENTS,
                NULL, 0);
    if (!wants_pages())
        return;
    pthread_mutex_lock(&growing);
    uint32_t pages = LOAD(control->wanted_pages);
    if (pages > lent_pages)
        lend_up_to(pages < most_pages ? pages : most_pages);
    pthread_mutex_unlock(&growing);
}
