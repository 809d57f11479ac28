/* Sleeping. A handle's news goes to whichever thread looks first, so only one, the watcher, sleeps
 * on the portal. The others sleep on words of their own, and are woken by whoever has their news.
 *
 * Each sleep that Linux ends uses up an allowance, which the enclave's own operations and the
 * passing of time restore. Without any the watcher naps where Linux cannot wake it. */
#include "lib/io/io.h"

#define ALLOWANCE_NS (4 * BH_MS) /* for one wake */
#define HANDOVER_NS (BH_MS / 4)
#define UNWATCHED_NS (20 * BH_MS)

enum { MOST_WAKES = 32, FREE_MISSES = 3, MOST_MISSES = 12, LOOKS_PER_CLOCK = 64 };

/* While Linux answers from another core. The counter is slow to read, and in QEMU that takes a lock
 * which the other core needs for each exception. */
enum { EAGER_LOOKS = 1024 };

struct waiter {
    struct waiter *next;
    const struct bh_promise *promise; /* or NULL, for any news since `seen` */
    uint32_t seen;
    uint32_t is_woken;
};

static struct bh_mutex mutex;

static struct {
    struct waiter *all, *watcher;
    bool is_armed;    /* the watcher is on the handle, or on its way there */
    bool is_reserved; /* the watch is kept for the thread in bh_wait, which has no word to sleep on
                       */
    uint32_t used_wakes;
    uint64_t restored_ns;
    bool may_spin, does_spin_pay;
    uint32_t spinners, misses, spins_to_skip;
} waits;

static bool is_over(const struct waiter *waiter)
{
    return waiter->promise ? !waiter->promise->pending : waiter->seen != io.news;
}

static bool is_live(void)
{
    return io.state == BH_IO_CONNECTED || io.state == BH_IO_CONNECTING;
}

static void wake(struct waiter *waiter)
{
    if (waiter->is_woken)
        return;
    STORE(waiter->is_woken, 1);
    if (waiter == waits.watcher && waits.is_armed)
        io_port_call(BH_CALL_PORTAL_RING, io.handle, true);
    else
        bh_futex_wake(&waiter->is_woken, 1);
}

/* A waiter is listed only while it sleeps, so there is at most one for each thread. */
static void wake_those_due(void)
{
    bool needs_watcher = is_live() && !waits.watcher && !waits.is_reserved && !waits.spinners;
    for (struct waiter *waiter = waits.all; waiter; waiter = waiter->next) {
        if (is_over(waiter) || needs_watcher || (waiter == waits.watcher && !is_live())) {
            wake(waiter);
            needs_watcher = false;
        }
    }
}

void io_lock(void)
{
    bh_lock(&mutex, BH_NEVER);
}

void io_unlock(void)
{
    if (!is_live())
        io_let_go_if_unused();
    if (waits.all)
        wake_those_due();
    bh_unlock(&mutex);
}

void io_announce(void)
{
    STORE(io.news, io.news + 1);
}

bool io_is_watched(void)
{
    return waits.is_armed || waits.spinners;
}

void io_allow_wakes(uint32_t wakes)
{
    waits.used_wakes -= wakes < waits.used_wakes ? wakes : waits.used_wakes;
    waits.may_spin = true;
}

void io_charge_wake(void)
{
    waits.used_wakes += waits.used_wakes < MOST_WAKES;
}

/* Time counts only while the allowance is spent, which keeps the clock off the fast path. */
static bool has_allowance(void)
{
    if (waits.used_wakes < MOST_WAKES)
        return true;
    uint64_t now_ns = bh_now_ns(), wakes = (now_ns - waits.restored_ns) / ALLOWANCE_NS;
    if (!wakes)
        return false;
    waits.used_wakes -= wakes < MOST_WAKES ? (uint32_t)wakes : MOST_WAKES;
    waits.restored_ns = now_ns;
    return true;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static uint64_t begin_nap(uint64_t deadline_ns)
{
    io.counts.naps++;
    return earlier(deadline_ns, waits.restored_ns + ALLOWANCE_NS);
}

static void tell_linux(void)
{
    if (io.state == BH_IO_CONNECTED)
        io_want_wake(waits.is_armed && !waits.spinners);
}

static bool has_completions(void)
{
    return io.state == BH_IO_CONNECTED && io_has_completions();
}

static void enlist(struct waiter *waiter)
{
    waiter->is_woken = 0;
    waiter->next = waits.all;
    waits.all = waiter;
}

static void delist(const struct waiter *waiter)
{
    struct waiter **link = &waits.all;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    if (waiter != waits.watcher)
        return;
    waits.watcher = NULL;
    waits.is_armed = false;
    tell_linux();
}

/* False if there is no need to sleep. */
static bool arm(struct waiter *waiter)
{
    waits.watcher = waiter;
    waits.is_armed = true;
    tell_linux();
    return !has_completions();
}

static void count_wake(const struct waiter *waiter)
{
    if (waiter->is_woken)
        return;
    io.counts.wakes++;
    io_charge_wake();
}

static bool is_interrupted(bool heeds)
{
    return heeds && io.options.is_interrupted && io.options.is_interrupted();
}

/* The lock can swallow an interruption, so the last look for one comes after it. */
static void sleep_once(struct waiter *waiter, uint64_t deadline_ns, bool heeds)
{
    bool watches = is_live() && !waits.watcher && !waits.is_reserved;
    bool listens = watches && has_allowance();
    int handle = io.handle, status = BH_OK;
    enlist(waiter);
    if (watches && !listens) {
        waits.watcher = waiter;
        deadline_ns = begin_nap(deadline_ns);
    }
    if (!listens || arm(waiter)) {
        io_unlock();
        if (is_interrupted(heeds))
            status = BH_E_TIMEOUT;
        else if (listens)
            status = io_port_sleep(handle, deadline_ns);
        else
            bh_futex_wait(&waiter->is_woken, 0, deadline_ns);
        io_lock();
    }
    if (listens && status == BH_OK)
        count_wake(waiter);
    delist(waiter);
    if (watches)
        io_take_news(true);
}

static bool is_worth_spinning(void)
{
    if (!io.options.spin_ns || !waits.may_spin || io.state != BH_IO_CONNECTED)
        return false;
    waits.may_spin = false;
    if (!waits.spins_to_skip)
        return true;
    waits.spins_to_skip--;
    return false;
}

static bool spin_until(uint64_t until_ns, int looks, uint32_t seen, bool heeds)
{
    do {
        for (int look = 0; look < looks; look++)
            if (io_has_completions() || LOAD(io.news) != seen)
                return true;
    } while (bh_now_ns() < until_ns && !is_interrupted(heeds));
    return false;
}

/* After a few misses in a row, each one doubles the number of waits that go without. */
static void spin(uint64_t now_ns, uint64_t deadline_ns, bool heeds)
{
    uint32_t seen = io.news;
    int looks = waits.does_spin_pay ? EAGER_LOOKS : LOOKS_PER_CLOCK;
    waits.spinners++;
    tell_linux();
    io_unlock();
    bool hit =
        spin_until(now_ns + earlier(deadline_ns - now_ns, io.options.spin_ns), looks, seen, heeds);
    io_lock();
    waits.spinners--;
    tell_linux();
    waits.does_spin_pay = hit;
    waits.misses = hit ? 0 : waits.misses + (waits.misses < MOST_MISSES);
    if (waits.misses > FREE_MISSES)
        waits.spins_to_skip = 1U << waits.misses;
    if (io.state == BH_IO_CONNECTED && (hit || waits.spins_to_skip))
        STORE(io_control()->is_spinning, hit);
    io_take_news(false);
    if (waits.is_armed && has_completions())
        wake(waits.watcher); /* Linux was told not to. */
}

static int wait_for(struct waiter *waiter, uint64_t deadline_ns, bool heeds)
{
    int status = BH_OK;
    io_lock();
    if (!is_over(waiter) && has_allowance())
        io_take_news(false);
    while (status == BH_OK && !is_over(waiter)) {
        uint64_t now_ns = bh_now_ns();
        if (now_ns >= deadline_ns)
            status = BH_E_TIMEOUT;
        else if (is_interrupted(heeds))
            status = BH_IO_INTERRUPTED;
        else if (is_worth_spinning())
            spin(now_ns, deadline_ns, heeds);
        else
            sleep_once(waiter, deadline_ns, heeds);
    }
    io_unlock();
    return status;
}

int bh_io_await(struct bh_promise *promise, uint64_t deadline_ns)
{
    if (bh_io_is_settled(promise))
        return BH_OK;
    return wait_for(&(struct waiter){.promise = promise}, deadline_ns, true);
}

int io_await_regardless(struct bh_promise *promise, uint64_t deadline_ns)
{
    return wait_for(&(struct waiter){.promise = promise}, deadline_ns, false);
}

int bh_io_wait(uint32_t seen, uint64_t deadline_ns)
{
    return wait_for(&(struct waiter){.seen = seen}, deadline_ns, true);
}

/* With the lock, so only while no other thread waits. */
static void linger(void)
{
    if (!waits.does_spin_pay || !waits.may_spin || waits.all || waits.spinners ||
        io.state != BH_IO_CONNECTED)
        return;
    for (int look = 0; look < EAGER_LOOKS && !io_has_completions(); look++) {
    }
}

static uint32_t poll(bool lingers)
{
    io_lock();
    if (lingers)
        linger();
    io_take_news(false);
    uint32_t news = io.news;
    io_unlock();
    return news;
}

uint32_t bh_io_poll(void)
{
    return poll(false);
}

uint32_t bh_io_poll_eagerly(void)
{
    return poll(true);
}

void bh_io_announce(void)
{
    io_lock();
    io_announce();
    io_unlock();
}

/* The thread in bh_wait */

static struct waiter in_wait;

static void end_watch(void)
{
    if (waits.watcher != &in_wait)
        return;
    delist(&in_wait);
    io_take_news(true);
}

static bool source_has_news(struct bh_source *source)
{
    (void)source;
    io_lock();
    if (waits.watcher == &in_wait) {
        count_wake(&in_wait);
        end_watch();
    } else if (has_allowance()) {
        io_take_news(false);
    }
    bool has_news = is_over(&in_wait);
    in_wait.seen = io.news;
    io_unlock();
    return has_news;
}

static bool source_before_sleep(struct bh_source *source, uint64_t *deadline_ns)
{
    bool listens = false;
    io_lock();
    waits.is_reserved = true;
    if (is_over(&in_wait)) {
        *deadline_ns = 0;
    } else if (!is_live()) {
        *deadline_ns = earlier(*deadline_ns, bh_now_ns() + UNWATCHED_NS);
    } else if (waits.watcher) {
        wake(waits.watcher);
        *deadline_ns = earlier(*deadline_ns, bh_now_ns() + HANDOVER_NS);
    } else if (!has_allowance()) {
        *deadline_ns = begin_nap(*deadline_ns);
    } else {
        source->handle = io.handle;
        enlist(&in_wait);
        listens = arm(&in_wait);
        *deadline_ns = listens ? *deadline_ns : 0;
    }
    io_unlock();
    return listens;
}

static void source_after_sleep(struct bh_source *source, bool was_woken)
{
    (void)source;
    if (!was_woken)
        STORE(in_wait.is_woken, 1);
}

static void source_end_wait(struct bh_source *source)
{
    (void)source;
    io_lock();
    end_watch();
    waits.is_reserved = false;
    io_unlock();
}

struct bh_source *bh_io_source(void)
{
    static const struct bh_source_kind kind = {source_has_news, source_before_sleep,
                                               source_after_sleep, source_end_wait};
    static struct bh_source source = {.kind = &kind};
    return &source;
}
