#include "lib/posix/futex.h"

#include <time.h>

#include "lib/posix/calls.h"
#include "lib/posix/clock.h"
#include "lib/posix/signals.h"
#include "lib/posix/wait.h"

enum {
    FUTEX_WAIT = 0,
    FUTEX_WAKE = 1,
    FUTEX_REQUEUE = 3,
    FUTEX_CMP_REQUEUE = 4,
    FUTEX_LOCK_PI = 6,
    FUTEX_UNLOCK_PI = 7,
    FUTEX_TRYLOCK_PI = 8,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAKE_BITSET = 10,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_PRIVATE_FLAG = 128,
    FUTEX_CLOCK_REALTIME = 256,
    ROBUST_LIST_LIMIT = 2048,
};

#define FUTEX_WAITERS 0x80000000U
#define FUTEX_OWNER_DIED 0x40000000U
#define FUTEX_TID_MASK 0x3fffffffU
#define ANY_BITS UINT32_MAX

struct robust_list_head {
    uint64_t next, futex_offset, pending;
};

static uint64_t turns;

static int touch_word(uint64_t address, bool writes)
{
    return address % sizeof(uint32_t) ? -EINVAL : user_touch(address, sizeof(uint32_t), writes);
}

static uint32_t load(uint64_t address)
{
    return __atomic_load_n((const uint32_t *)address, __ATOMIC_SEQ_CST);
}

static bool swap(uint64_t address, uint32_t old, uint32_t value)
{
    return __atomic_compare_exchange_n((uint32_t *)address, &old, value, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static struct thread *first_waiter(uint64_t address, uint32_t bits)
{
    struct thread *first = NULL;
    for_each_thread (each)
        if (each->futex == address && each->futex_bits & bits &&
            (!first || each->futex_turn < first->futex_turn))
            first = each;
    return first;
}

static void release(struct thread *thread)
{
    thread->futex_bits = 0;
    thread_rouse(thread);
}

static int wake(uint64_t address, uint32_t bits, int most)
{
    int woken = 0;
    for (struct thread *each; woken < most && (each = first_waiter(address, bits)); woken++)
        release(each);
    return woken;
}

static bool is_released(void *thread)
{
    return !((struct thread *)thread)->futex_bits;
}

static int wait_on(uint64_t address, uint32_t bits, uint64_t deadline_ns)
{
    struct thread *self = this_thread();
    self->futex = address;
    self->futex_bits = bits;
    self->futex_turn = ++turns;
    int status = wait_within(is_released, self, deadline_ns);
    self->futex_bits = 0;
    return status == -ETIME ? -ETIMEDOUT : status;
}

static int requeue(uint64_t address, int most_woken, int most_moved, uint64_t to)
{
    if (most_woken < 0 || most_moved < 0 || to % sizeof(uint32_t))
        return -EINVAL;
    int woken = wake(address, ANY_BITS, most_woken), moved = 0;
    struct thread *each;
    for (; to != address && moved < most_moved && (each = first_waiter(address, ANY_BITS));
         moved++) {
        each->futex = to;
        each->futex_turn = ++turns;
    }
    return woken + moved;
}

/* The threads have one priority, so there is none to inherit: only the word's protocol is kept. */
static int lock_pi(uint64_t address, bool waits, uint64_t deadline_ns)
{
    uint32_t id = (uint32_t)this_thread()->id;
    for (;;) {
        uint32_t word = load(address), owner = word & FUTEX_TID_MASK;
        if (owner == id)
            return -EDEADLK;
        if (owner && (!waits || !thread_with_id((int)owner)))
            return waits ? -ESRCH : -EAGAIN;
        if (!swap(address, word, word | (owner ? FUTEX_WAITERS : id)))
            continue;
        int status = owner ? wait_on(address, ANY_BITS, deadline_ns) : 0;
        return status == -ERESTARTSYS ? -ERESTARTNOINTR : status;
    }
}

static void hand_over(uint64_t address, uint32_t marks)
{
    struct thread *next = first_waiter(address, ANY_BITS);
    uint32_t word = marks | (next ? FUTEX_WAITERS | (uint32_t)next->id : 0);
    __atomic_store_n((uint32_t *)address, word, __ATOMIC_SEQ_CST);
    if (next)
        release(next);
}

CALL(futex)
{
    uint64_t address = a[0], deadline_ns = BH_NEVER;
    int operation = (int)a[1] & ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME), status;
    int clock = a[1] & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI ? CLOCK_REALTIME
                                                                          : CLOCK_MONOTONIC;
    uint32_t bits = operation == FUTEX_WAIT || operation == FUTEX_WAKE ? ANY_BITS : (uint32_t)a[5];
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        status = a[3] ? read_deadline(&deadline_ns, a[3], clock, operation != FUTEX_WAIT) : 0;
        if (!status)
            status = bits ? touch_word(address, false) : -EINVAL;
        if (!status)
            status =
                load(address) == (uint32_t)a[2] ? wait_on(address, bits, deadline_ns) : -EAGAIN;
        return status == -ERESTARTSYS && a[3] ? -EINTR : status;
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        if (!bits || address % sizeof(uint32_t))
            return -EINVAL;
        return wake(address, bits, (int)a[2] > 1 ? (int)a[2] : 1);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        status = touch_word(address, false);
        if (!status && operation == FUTEX_CMP_REQUEUE && load(address) != (uint32_t)a[5])
            status = -EAGAIN;
        return status < 0 ? status : requeue(address, (int)a[2], (int)a[3], a[4]);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        status = touch_word(address, true);
        if (!status && a[3] && operation != FUTEX_TRYLOCK_PI)
            status = read_deadline(&deadline_ns, a[3], clock, true);
        return status < 0 ? status : lock_pi(address, operation != FUTEX_TRYLOCK_PI, deadline_ns);
    case FUTEX_UNLOCK_PI:
        status = touch_word(address, true);
        if (!status && (load(address) & FUTEX_TID_MASK) != (uint32_t)this_thread()->id)
            status = -EPERM;
        if (!status)
            hand_over(address, 0);
        return status;
    default:
        posix_unsupported("futex with this operation");
        return -ENOSYS;
    }
}

CALL(set_robust_list)
{
    if (a[1] != sizeof(struct robust_list_head))
        return -EINVAL;
    this_thread()->robust_list = a[0];
    return 0;
}

CALL(get_robust_list)
{
    const struct thread *thread = (int)a[0] ? thread_with_id((int)a[0]) : this_thread();
    uint64_t bytes = sizeof(struct robust_list_head);
    if (!thread)
        return -ESRCH;
    int status = user_write(a[2], &bytes, sizeof bytes);
    return status < 0 ? status : user_write(a[1], &thread->robust_list, sizeof thread->robust_list);
}

/* A link's lowest bit says that its mutex inherits priority. */
static void orphan(const struct thread *self, uint64_t link, uint64_t offset)
{
    uint64_t address = (link & ~UINT64_C(1)) + offset;
    if (touch_word(address, true) < 0 || (load(address) & FUTEX_TID_MASK) != (uint32_t)self->id)
        return;
    if (link & 1) {
        hand_over(address, FUTEX_OWNER_DIED);
        return;
    }
    __atomic_fetch_or((uint32_t *)address, FUTEX_OWNER_DIED, __ATOMIC_SEQ_CST);
    __atomic_fetch_and((uint32_t *)address, ~FUTEX_TID_MASK, __ATOMIC_SEQ_CST);
    wake(address, ANY_BITS, 1);
}

void futexes_leave(const struct thread *self)
{
    struct robust_list_head head;
    if (user_read(&head, self->robust_list, sizeof head) == 0) {
        uint64_t link = head.next, next;
        for (unsigned left = ROBUST_LIST_LIMIT; left && link != self->robust_list; left--) {
            if (user_read(&next, link & ~UINT64_C(1), sizeof next) < 0)
                break;
            orphan(self, link, head.futex_offset);
            link = next;
        }
        if (head.pending)
            orphan(self, head.pending, head.futex_offset);
    }
    if (touch_word(self->clear_address, true) == 0) {
        __atomic_store_n((uint32_t *)self->clear_address, 0, __ATOMIC_SEQ_CST);
        wake(self->clear_address, ANY_BITS, 1);
    }
}
