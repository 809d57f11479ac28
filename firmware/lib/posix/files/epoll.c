/* epoll. Linux's instance does the watching, but each watch's data, which is often a pointer, stays
 * here: Linux has only an index and a serial number. */
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

enum {
    WATCHES = 2 * DESCRIPTORS,
    MOST_EVENTS = 128,      /* in one request */
    MOST_EMPTY_ROUNDS = 64, /* of answers that hold only watches that have just ended */
};

struct watch {
    const struct file *epoll, *file; /* NULL if it is free. Neither is held */
    struct file *twin;               /* a copy, as Linux takes each descriptor once */
    uint64_t data;
    uint32_t serial, events;
    uint32_t seen;  /* events that Linux has given and the program has not had */
    uint32_t takes; /* the file's, when its own news was last reported */
    int descriptor;
    bool is_spent; /* EPOLLONESHOT has fired */
};

static struct watch *watches;
static size_t used, next_first; /* `used` bounds the indices */
static uint32_t last_serial;

static uint32_t pending_events(const struct watch *watch)
{
    if (watch->is_spent)
        return 0;
    const struct file *file = watch->file;
    bool is_told = watch->events & EPOLLET && watch->takes == file->takes;
    bool has_news = !is_told && file->kind != KIND_EPOLL && file_has_news(file);
    return watch->seen | (has_news ? watch->events & (EPOLLIN | EPOLLRDNORM) : 0);
}

bool epoll_has_news(const struct file *epoll)
{
    struct request *input = epoll->input[0];
    for (size_t i = 0; i < used; i++)
        if (watches[i].epoll == epoll && pending_events(&watches[i]))
            return true;
    return input && request_is_answered(input) && input->promise.result > 0;
}

static void end_watch(struct watch *watch)
{
    file_release(watch->twin);
    *watch = (struct watch){0};
    while (used && !watches[used - 1].epoll)
        used--;
}

void epoll_forget(const struct file *file)
{
    for (size_t i = 0; i < used; i++)
        if (watches[i].epoll == file || watches[i].file == file)
            end_watch(&watches[i]);
}

long call_epoll_create1(const struct call *call)
{
    if (!watches && !(watches = posix_pages(WATCHES * sizeof *watches)))
        return -ENOMEM;
    if (!table_has_room(1))
        return -EMFILE;
    long number = forward(call->number, SHAPE({INT}, .expect = BH_IO_DESCRIPTOR), call->a);
    return table_adopt(number, KIND_EPOLL, call->a[0] & EPOLL_CLOEXEC);
}

/* With descriptor -1, one that has taken the file's own number in Linux's instance. */
static struct watch *find(const struct file *epoll, const struct file *file, int descriptor)
{
    for (size_t i = 0; i < used; i++) {
        struct watch *watch = &watches[i];
        if (watch->epoll == epoll && watch->file == file &&
            (descriptor < 0 ? !watch->twin : watch->descriptor == descriptor))
            return watch;
    }
    return NULL;
}

static long tell_linux(struct file *epoll, int operation, struct file *file,
                       const struct watch *watch)
{
    struct epoll_event event = {0};
    event.events = watch->events;
    event.data.u64 = (uint64_t)watch->serial << 32 | (uint64_t)(watch - watches);
    struct request *request;
    file = file_hold(watch->twin ?: file);
    long result = request_for_data(&request, sizeof event, sizeof event, 0);
    if (result == 0) {
        struct bh_io_op op = BH_IO_CALL(SYS_epoll_ctl, BH_IO_ZERO, 0, file_number(epoll), operation,
                                        file_number(file));
        bh_io_point(&op, 3, memcpy(request->data, &event, sizeof event), sizeof event);
        request->files[1] = file_hold(file);
        result = request_run(request, &op, epoll, QUICK);
        request_drop(request);
    }
    file_release(file);
    return result;
}

static void set(struct watch *watch, const struct epoll_event *event)
{
    watch->events = event->events;
    watch->data = event->data.u64;
    watch->seen = 0;
    watch->takes = watch->file->takes - 1;
    watch->is_spent = false;
}

static long add(struct file *epoll, struct file *file, int descriptor,
                const struct epoll_event *event)
{
    struct file *twin = NULL;
    if (find(epoll, file, -1)) {
        long number = ask(file, SYS_dup, BH_IO_DESCRIPTOR, 0, 0);
        if (number < 0 || !(twin = file_adopt(number)))
            return number < 0 ? number : -EIO;
    }
    size_t index = 0;
    while (index < used && watches[index].epoll)
        index++;
    if (index == WATCHES || !file->descriptors || !epoll->descriptors) {
        file_release(twin);
        return index == WATCHES ? -ENOSPC : -EBADF;
    }
    used += index == used;
    struct watch *watch = &watches[index];
    uint32_t serial = ++last_serial;
    *watch = (struct watch){epoll, file, twin, .serial = serial, .descriptor = descriptor};
    set(watch, event);
    long result = tell_linux(epoll, EPOLL_CTL_ADD, file, watch);
    if (result < 0 && watch->serial == serial)
        end_watch(watch);
    return result;
}

static long change(struct file *epoll, struct file *file, struct watch *watch,
                   const struct epoll_event *event)
{
    struct watch before = *watch;
    if (event)
        set(watch, event);
    else
        watch->is_spent = true;
    long result = tell_linux(epoll, event ? EPOLL_CTL_MOD : EPOLL_CTL_DEL, file, watch);
    if (watch->serial == before.serial && result < 0)
        *watch = before;
    else if (watch->serial == before.serial && !event)
        end_watch(watch);
    return result;
}

long call_epoll_ctl(const struct call *call)
{
    int operation = (int)call->a[1], descriptor = (int)call->a[2];
    struct file *epoll = call->file, *file = table_find(descriptor);
    struct epoll_event event = {0};
    if (operation != EPOLL_CTL_DEL && user_read(&event, call->a[3], sizeof event) < 0)
        return -EFAULT;
    if (!file)
        return -EBADF;
    if (epoll->kind != KIND_EPOLL || file == epoll || operation < EPOLL_CTL_ADD ||
        operation > EPOLL_CTL_MOD)
        return -EINVAL;
    struct watch *watch = find(epoll, file, descriptor);
    if ((operation == EPOLL_CTL_ADD) == (watch != NULL))
        return watch ? -EEXIST : -ENOENT;
    file_hold(file);
    long result = watch ? change(epoll, file, watch, operation == EPOLL_CTL_MOD ? &event : NULL)
                        : add(epoll, file, descriptor, &event);
    file_release(file);
    return result;
}

/* Of an answer that came late only the edges count: Linux repeats a level if it still holds. */
static long note_events(const struct file *epoll, struct request *request, bool is_late)
{
    long count = request_came_to_nothing(request) ? 0 : request_result(request);
    for (long i = 0; i < count; i++) {
        struct epoll_event event;
        memcpy(&event, request->data + (size_t)i * sizeof event, sizeof event);
        uint32_t index = (uint32_t)event.data.u64, serial = (uint32_t)(event.data.u64 >> 32);
        if (index >= WATCHES || !serial || serial > last_serial || !event.events)
            return report_lie("an event");
        struct watch *watch = &watches[index];
        if (watch->epoll == epoll && watch->serial == serial && !watch->is_spent &&
            (!is_late || watch->events & (EPOLLET | EPOLLONESHOT)))
            watch->seen |= event.events & (watch->events | EPOLLERR | EPOLLHUP) & UINT16_MAX;
    }
    return count < 0 ? count : 0;
}

static long report(const struct file *epoll, uint64_t at, size_t room)
{
    size_t count = 0, first = next_first;
    for (size_t step = 0; step < used; step++) {
        size_t index = (first + step) % used;
        struct watch *watch = &watches[index];
        struct epoll_event event = {0};
        if (watch->epoll != epoll || !(event.events = pending_events(watch)))
            continue;
        if (count == room) {
            watch->seen = watch->events & (EPOLLET | EPOLLONESHOT) ? watch->seen : 0;
            continue;
        }
        event.data.u64 = watch->data;
        if (user_write(at + count * sizeof event, &event, sizeof event) < 0)
            return count ? (long)count : -EFAULT;
        if (file_has_news(watch->file))
            watch->takes = watch->file->takes;
        watch->seen = 0;
        watch->is_spent = watch->events & EPOLLONESHOT;
        if (++count == room)
            next_first = index + 1;
    }
    return (long)count;
}

static bool has_news(void *epoll)
{
    return epoll_has_news(epoll);
}

static bool is_caught_up(void *epoll)
{
    struct request *input = ((struct file *)epoll)->input[0];
    return !input || request_is_answered(input) || epoll_has_news(epoll);
}

static long ask_linux(struct file *epoll, size_t room, uint64_t deadline_ns)
{
    while (epoll->input[0] && request_is_answered(epoll->input[0])) {
        note_events(epoll, epoll->input[0], true);
        input_pop(epoll);
    }
    /* While Linux owes an earlier answer it is not asked again. */
    if (epoll->input[0])
        return poll_wait(NULL, deadline_ns, is_caught_up, epoll);
    size_t bytes = room * sizeof(struct epoll_event);
    struct request *request;
    *posix_own_deadline() = deadline_ns ?: bh_now_ns();
    long result = request_for_data(&request, bytes, bytes, 2 * sizeof(struct linux_time));
    if (result < 0)
        return result == -ETIME ? 0 : result;
    bool is_ready = epoll_has_news(epoll);
    struct bh_io_op op =
        BH_IO_CALL(SYS_epoll_pwait2, BH_IO_COUNT, room, file_number(epoll), 0, room);
    bh_io_point(&op, 1, request->data, bytes);
    poll_point_at_timeout(request, &op, 3, is_ready ? 0 : deadline_ns);
    request_submit(request, &op, epoll);
    result = poll_wait(request, is_ready ? 0 : deadline_ns, is_ready ? NULL : has_news, epoll);
    if (request_is_answered(request))
        result = note_events(epoll, request, false) ?: result;
    if (request_is_answered(request) || epoll->input[1])
        request_drop(request);
    else
        input_add(epoll, request);
    return result;
}

long call_epoll_pwait(const struct call *call)
{
    int room = (int)call->a[2], timeout_ms = (int)call->a[3];
    uint64_t deadline_ns = timeout_ms < 0 ? BH_NEVER : bh_now_ns() + (uint64_t)timeout_ms * BH_MS;
    long status = call->number == SYS_epoll_pwait ? 0 : poll_deadline(call->a[3], &deadline_ns);
    if (status < 0 || (status = posix_mask_for_call(call->a[4], call->a[5])) < 0)
        return status;
    if (room <= 0 || call->file->kind != KIND_EPOLL)
        return -EINVAL;
    for (unsigned round = 0; round < MOST_EMPTY_ROUNDS; round++) {
        status = ask_linux(call->file, least((size_t)room, MOST_EVENTS), deadline_ns);
        long count = report(call->file, call->a[1], (size_t)room);
        if (count || status < 0 || bh_now_ns() >= deadline_ns)
            return count ?: status;
    }
    return -EINTR;
}
