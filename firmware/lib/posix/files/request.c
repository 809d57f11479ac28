#include "lib/posix/files/request.h"

#include <string.h>
#include <sys/syscall.h>

enum {
    REQUESTS = BH_IO_MAX_OPERATIONS,
    LIES_LOGGED = 8,
    LEND_TRIES = 1 << 16,
};

#define LEND_RETRY_NS (20 * BH_MS)

static struct request requests[REQUESTS];
static struct request *spare, *dropped;
static unsigned ever_used;

int report_lie(const char *what)
{
    static unsigned logged;
    if (logged < LIES_LOGGED)
        bh_log("Linux lied about %s%s", what, ++logged == LIES_LOGGED ? "; no more is logged" : "");
    return -EIO;
}

static bool has_lent(void *lent_bytes)
{
    return bh_io_counts().lent_bytes != *(size_t *)lent_bytes;
}

int open_arena(struct bh_arena *arena, size_t bytes)
{
    int status = bh_arena_open(arena, bytes, 0);
    uint64_t give_way_ns = BH_NEVER; /* to a signal */
    for (unsigned tries = 0; status == BH_E_TIMEOUT && tries < LEND_TRIES; tries++) {
        uint64_t own_ns = *posix_own_deadline(), now_ns = bh_now_ns();
        if (own_ns && now_ns > own_ns && now_ns - own_ns >= SILENCE_NS)
            return -ETIME;
        size_t lent_bytes = bh_io_counts().lent_bytes;
        int waited = posix_wait(has_lent, &lent_bytes, now_ns + LEND_RETRY_NS,
                                give_way_ns == BH_NEVER ? WAIT_SIGNALS : 0);
        if (waited == -ERESTARTSYS)
            give_way_ns = bh_now_ns() + SILENCE_NS;
        if (waited == -ETIMEDOUT || bh_now_ns() >= give_way_ns)
            return waited == -ETIMEDOUT ? waited : -ERESTARTSYS;
        status = bh_arena_open(arena, bytes, 0);
    }
    return status == BH_OK ? 0 : status == BH_E_GONE ? -EIO : -ENOMEM;
}

static struct request *take_spare(void)
{
    struct request *request = spare;
    if (request)
        spare = request->next;
    else if (ever_used < REQUESTS)
        request = &requests[ever_used++];
    if (request)
        *request = (struct request){0};
    return request;
}

int request_new(struct request **request, size_t bytes)
{
    *request = take_spare();
    int status = !*request ? -ENOBUFS : bytes ? open_arena(&(*request)->arena, bytes) : 0;
    if (status < 0) {
        request_drop(*request);
        *request = NULL;
    }
    return status;
}

int request_for_data(struct request **request, size_t bytes, size_t least_bytes, size_t extra_bytes)
{
    int status;
    while ((status = request_new(request, bytes + extra_bytes + !bytes)) == -ENOMEM &&
           bytes > least_bytes)
        bytes = bytes / 2 > least_bytes ? bytes / 2 : least_bytes;
    if (status == 0) {
        (*request)->data = bh_arena_push(&(*request)->arena, bytes + !bytes);
        (*request)->bytes = bytes;
    }
    return status;
}

void request_submit(struct request *request, const struct bh_io_op *op, struct file *file)
{
    if (file)
        request->files[0] = file_hold(file);
    request->makes_descriptor = op->expect == BH_IO_DESCRIPTOR;
    bh_io_submit(&request->promise, op);
}

bool request_is_answered(void *request)
{
    return bh_io_is_settled(&((struct request *)request)->promise);
}

void request_cancel(struct request *request)
{
    if (!request_is_answered(request) && !request->is_cancelled) {
        request->is_cancelled = true;
        bh_io_cancel(&request->promise);
    }
}

long checked_result(int64_t result)
{
    return result == BH_IO_LIE ? report_lie("a result") : result == BH_IO_LOST ? -EIO : result;
}

long request_result(const struct request *request)
{
    return checked_result(request->promise.result);
}

bool request_came_to_nothing(const struct request *request)
{
    int64_t result = request->promise.result;
    return request->is_cancelled && (result == -EINTR || result == -ECANCELED);
}

int wait_quick(bool (*ready)(void *), void *argument)
{
    int status = posix_wait(ready, argument, BH_NEVER, WAIT_SIGNALS);
    if (status == -ERESTARTSYS && posix_wait(ready, argument, bh_now_ns() + SILENCE_NS, 0) == 0)
        return 0;
    return status;
}

int request_wait(struct request *request, enum patience patience, uint64_t deadline_ns)
{
    int status = posix_wait(request_is_answered, request, deadline_ns, WAIT_SIGNALS);
    if (status == 0)
        return 0;
    if (patience == BLOCKING)
        request_cancel(request);
    /* Only Linux knows how far it got, and a program that tries again must not do it twice. */
    if (status != -ETIMEDOUT)
        posix_wait(request_is_answered, request, bh_now_ns() + SILENCE_NS, 0);
    request_cancel(request);
    return request_is_answered(request) && !request_came_to_nothing(request) ? 0 : status;
}

long request_run(struct request *request, const struct bh_io_op *op, struct file *file,
                 enum patience patience)
{
    request_submit(request, op, file);
    int status = request_wait(request, patience, BH_NEVER);
    if (status < 0) /* SA_RESTART must not repeat what Linux may yet do. */
        return status == -ERESTARTSYS && !request_is_answered(request) ? -EINTR : status;
    request->makes_descriptor = false;
    return request_result(request);
}

static void free_request(struct request *request)
{
    struct file *files[] = {request->files[0], request->files[1]};
    int64_t unwanted = request->makes_descriptor ? request->promise.result : -1;
    if (request->arena.memory)
        bh_arena_close(&request->arena);
    request->next = spare;
    spare = request;
    file_release(files[0]);
    file_release(files[1]);
    if (unwanted >= 0)
        file_release(file_adopt(unwanted));
}

void request_drop(struct request *request)
{
    if (request && request_is_answered(request)) {
        free_request(request);
    } else if (request) {
        request->next = dropped;
        dropped = request;
    }
}

void request_reap(void)
{
    struct request *rest = dropped;
    dropped = NULL;
    while (rest) {
        struct request *request = rest;
        rest = request->next;
        request_drop(request);
    }
}

long ask(struct file *file, long number, enum bh_io_expect expect, uint64_t second, uint64_t third)
{
    struct request *request;
    struct bh_io_op op = BH_IO_CALL(number, expect, 0, file_number(file), second, third);
    long result = request_new(&request, 0);
    if (result == 0)
        result = request_run(request, &op, file, QUICK);
    request_drop(request);
    return result;
}

long ask_struct(struct file *file, long number, void *to, size_t bytes, check *is_true)
{
    struct request *request;
    long result = request_for_data(&request, bytes, bytes, 0);
    if (result < 0)
        return result;
    struct bh_io_op op = BH_IO_CALL(number, BH_IO_ZERO, 0, file_number(file));
    bh_io_point(&op, 1, request->data, bytes);
    result = request_run(request, &op, file, QUICK);
    memcpy(to, request->data, bytes);
    request_drop(request);
    return result == 0 && !is_true(to, bytes) ? report_lie("a file's status") : result;
}

long ask_status(struct file *file, struct linux_stat *status)
{
    return ask_struct(file, SYS_fstat, status, sizeof *status, check_stat);
}

/* With no request to spare, the descriptor stays open in the proxy until that ends. */
static struct request *start_closing(int number)
{
    struct request *request = take_spare();
    if (request)
        request_submit(request, &BH_IO_CALL(SYS_close, BH_IO_ZERO, 0, number), NULL);
    return request;
}

int request_close(int number)
{
    struct request *request = start_closing(number);
    if (!request)
        return 0;
    /* Never cancelled, and never made again: the program's descriptor has gone already. */
    int status = wait_quick(request_is_answered, request);
    long result = status == 0 ? request_result(request) : status == -ERESTARTSYS ? -EINTR : status;
    request_drop(request);
    return (int)result;
}

void request_close_unattended(int number)
{
    request_drop(start_closing(number));
}
