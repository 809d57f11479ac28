/* ppoll and pselect. The enclave keeps the time, so a poll ends even if Linux never answers. */
#include <string.h>
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"

enum {
    READABLE = POLLIN | POLLRDNORM,
    SELECT_READ = READABLE | POLLRDBAND,
    SELECT_WRITE = POLLOUT | POLLWRNORM | POLLWRBAND,
};

/* Its descriptors are the proxy's, each of a file that is held, or negative. */
struct poll_set {
    size_t count;
    struct pollfd entries[DESCRIPTORS];
};

bool file_has_news(const struct file *file)
{
    struct request *input = file->input[0];
    if (file->kind == KIND_EPOLL)
        return epoll_has_news(file);
    return input && !file->is_busy[READING] && request_is_answered(input) &&
           !request_came_to_nothing(input) && input->promise.result != -EAGAIN;
}

int poll_deadline(uint64_t timeout_at, uint64_t *deadline_ns)
{
    struct linux_time time;
    *deadline_ns = BH_NEVER;
    if (!timeout_at)
        return 0;
    if (user_read(&time, timeout_at, sizeof time) < 0)
        return -EFAULT;
    if (time.s < 0 || (uint64_t)time.ns >= BH_SECOND)
        return -EINVAL;
    if (time.s <= INT32_MAX)
        *deadline_ns = bh_now_ns() + (uint64_t)time.s * BH_SECOND + (uint64_t)time.ns;
    return 0;
}

static struct linux_time time_left(uint64_t deadline_ns)
{
    uint64_t now_ns = bh_now_ns(), left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    return (struct linux_time){(int64_t)(left_ns / BH_SECOND), (int64_t)(left_ns % BH_SECOND)};
}

void poll_point_at_timeout(struct request *request, struct bh_io_op *op, unsigned argument,
                           uint64_t deadline_ns)
{
    struct linux_time left = time_left(deadline_ns);
    if (deadline_ns != BH_NEVER)
        bh_io_point(op, argument, bh_arena_copy(&request->arena, &left, sizeof left), sizeof left);
}

struct waited {
    struct request *request; /* may be NULL */
    bool (*has_news)(void *);
    void *of;
};

static bool is_over(void *argument)
{
    const struct waited *waited = argument;
    return (waited->request && request_is_answered(waited->request)) ||
           (waited->has_news && waited->has_news(waited->of));
}

int poll_wait(struct request *request, uint64_t deadline_ns, bool (*has_news)(void *), void *of)
{
    struct waited waited = {request, has_news, of};
    unsigned flags = WAIT_SIGNALS | (deadline_ns == BH_NEVER ? 0 : WAIT_UNTIMED);
    int status = posix_wait(is_over, &waited, deadline_ns, flags);
    if (request && !request_is_answered(request)) {
        /* At the deadline Linux's answer is on its way. Otherwise it has to be asked for. */
        if (status != -ETIME)
            request_cancel(request);
        if (status != -ETIMEDOUT)
            posix_wait(request_is_answered, request, bh_now_ns() + SILENCE_NS, 0);
        request_cancel(request);
    }
    return status == -ETIME ? 0 : status == -ERESTARTSYS ? -EINTR : status;
}

static short own_events(const struct pollfd *entry)
{
    if (entry->fd < 0)
        return entry->revents;
    return (short)(file_has_news(file_by_number(entry->fd)) ? entry->events & READABLE : 0);
}

static bool set_has_news(void *argument)
{
    const struct poll_set *set = argument;
    for (size_t i = 0; i < set->count; i++)
        if (own_events(&set->entries[i]))
            return true;
    return false;
}

static long take_answer(struct poll_set *set, const struct request *request)
{
    short answered[DESCRIPTORS];
    const volatile struct pollfd *shared = (const struct pollfd *)request->data;
    long ready = request_result(request);
    if (ready < 0)
        return ready;
    for (size_t i = 0; i < set->count; i++)
        answered[i] = shared[i].revents;
    if (!check_poll(set->entries, answered, set->count, ready))
        return report_lie("a poll");
    for (size_t i = 0; i < set->count; i++)
        if (set->entries[i].fd >= 0)
            set->entries[i].revents = answered[i];
    return 0;
}

static long ask_linux(struct poll_set *set, uint64_t deadline_ns)
{
    size_t bytes = set->count * sizeof *set->entries;
    struct request *request;
    *posix_own_deadline() = deadline_ns ?: bh_now_ns();
    long result = request_for_data(&request, bytes, bytes, 2 * sizeof(struct linux_time));
    if (result < 0)
        return result == -ETIME ? 0 : result;
    bool has_news = set_has_news(set);
    struct bh_io_op op = BH_IO_CALL(SYS_ppoll, BH_IO_COUNT, set->count, 0, set->count);
    bh_io_point(&op, 0, memcpy(request->data, set->entries, bytes), bytes);
    poll_point_at_timeout(request, &op, 2, has_news ? 0 : deadline_ns);
    request_submit(request, &op, NULL);
    result = poll_wait(request, has_news ? 0 : deadline_ns, has_news ? NULL : set_has_news, set);
    if (request_is_answered(request) && !request_came_to_nothing(request))
        result = take_answer(set, request) ?: result;
    request_drop(request);
    return result;
}

static long count_ready(struct poll_set *set)
{
    long ready = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct pollfd *entry = &set->entries[i];
        entry->revents = (short)(entry->revents | own_events(entry));
        ready += entry->revents != 0;
    }
    return ready;
}

/* Takes the program's descriptors, and leaves only `revents` of any use. */
static long poll_set(struct poll_set *set, uint64_t deadline_ns)
{
    bool has_files = false;
    for (size_t i = 0; i < set->count; i++) {
        struct pollfd *entry = &set->entries[i];
        struct file *file = table_find(entry->fd);
        entry->revents = !file && entry->fd >= 0 ? POLLNVAL : 0;
        entry->fd = file ? file_number(file_hold(file)) : -1;
        has_files |= file != NULL;
    }
    long status = has_files ? ask_linux(set, deadline_ns) : 0;
    long ready = count_ready(set);
    /* Another thread may have taken the news, or Linux may have given up early. */
    if (!ready && status == 0 && has_files && bh_now_ns() < deadline_ns) {
        status = ask_linux(set, deadline_ns);
        ready = count_ready(set);
    }
    if (!ready && status == 0 && has_files && deadline_ns == BH_NEVER)
        status = -EINTR;
    if (!ready && status == 0) {
        status = poll_wait(NULL, deadline_ns, set_has_news, set);
        ready = count_ready(set);
    }
    for (size_t i = 0; i < set->count; i++)
        if (set->entries[i].fd >= 0)
            file_release(file_by_number(set->entries[i].fd));
    return ready ?: status;
}

static void store_time_left(uint64_t timeout_at, uint64_t deadline_ns)
{
    struct linux_time left = time_left(deadline_ns);
    if (deadline_ns != BH_NEVER)
        user_write(timeout_at, &left, sizeof left);
}

long call_ppoll(const struct call *call)
{
    struct poll_set set;
    uint64_t deadline_ns, at = call->a[0];
    set.count = (uint32_t)call->a[1];
    long result = set.count > DESCRIPTORS ? -EINVAL : poll_deadline(call->a[2], &deadline_ns);
    if (result < 0 || (result = posix_mask_for_call(call->a[3], call->a[4])) < 0 ||
        (result = user_read(set.entries, at, set.count * sizeof *set.entries)) < 0)
        return result;
    result = poll_set(&set, deadline_ns);
    for (size_t i = 0; i < set.count; i++, at += sizeof *set.entries)
        if (user_write(at + offsetof(struct pollfd, revents), &set.entries[i].revents, 2) < 0)
            return -EFAULT;
    store_time_left(call->a[2], deadline_ns);
    return result;
}

static const short select_asks[] = {SELECT_READ, SELECT_WRITE, POLLPRI};
static const short select_counts[] = {SELECT_READ | POLLHUP | POLLERR, SELECT_WRITE | POLLERR,
                                      POLLPRI};

typedef uint64_t select_bits[3][DESCRIPTORS / 64];

static long select_once(select_bits asked, select_bits found, size_t count, uint64_t deadline_ns)
{
    struct poll_set set;
    set.count = count;
    for (size_t i = 0; i < count; i++) {
        int events = 0;
        for (unsigned kind = 0; kind < 3; kind++)
            events |= asked[kind][i / 64] >> i % 64 & 1 ? select_asks[kind] : 0;
        if (events && !table_find((int)i))
            return -EBADF;
        set.entries[i] = (struct pollfd){events ? (int)i : -1, (short)events, 0};
    }
    long result = poll_set(&set, deadline_ns), total = 0;
    for (size_t i = 0; i < count && result > 0; i++) {
        long before = total;
        for (unsigned kind = 0; kind < 3; kind++)
            if (set.entries[i].events & select_asks[kind] &&
                set.entries[i].revents & select_counts[kind]) {
                found[kind][i / 64] |= 1ULL << i % 64;
                total++;
            }
        /* A hang-up that select does not report would end every further poll. */
        for (unsigned kind = 0; kind < 3 && set.entries[i].revents && total == before; kind++)
            asked[kind][i / 64] &= ~(1ULL << i % 64);
    }
    return result <= 0 ? result : total ?: -EAGAIN;
}

long call_pselect6(const struct call *call)
{
    select_bits asked = {0}, found = {0};
    uint64_t deadline_ns, mask[2] = {0};
    if ((int)call->a[0] < 0)
        return -EINVAL;
    size_t count = least((uint32_t)call->a[0], DESCRIPTORS), bytes = (count + 63) / 64 * 8;
    long result = poll_deadline(call->a[4], &deadline_ns);
    if (result == 0 && call->a[5])
        result = user_read(mask, call->a[5], sizeof mask) ?: posix_mask_for_call(mask[0], mask[1]);
    for (unsigned kind = 0; kind < 3 && result == 0; kind++)
        result = call->a[1 + kind] ? user_read(asked[kind], call->a[1 + kind], bytes) : 0;
    if (result < 0)
        return result;
    result = -EAGAIN;
    for (size_t round = 0; round <= count && result == -EAGAIN; round++)
        result = select_once(asked, found, count, deadline_ns);
    for (unsigned kind = 0; kind < 3 && result >= 0; kind++)
        if (call->a[1 + kind] && user_write(call->a[1 + kind], found[kind], bytes) < 0)
            result = -EFAULT;
    store_time_left(call->a[4], deadline_ns);
    return result;
}
