/* The portal's life: opening it, growing it, and letting go once its proxy has gone. */
#include "abi/portal.h"
#include "lib/io/io.h"

/* A caller that never sleeps learns of a lost proxy within this time. */
#define CHECK_NS (2 * BH_MS)

enum { GROWTH_PAGES = 32 };

struct io_connection io;

static void enter(enum bh_io_state state)
{
    STORE(io.state, state);
    io_announce();
}

static int make_room(uint32_t pages)
{
    while (io.room_pages < pages) {
        int room = io.is_at_limit ? BH_E_LIMIT : io_port_call(BH_CALL_PORTAL_GROW, io.handle, 0);
        io.is_at_limit = room == BH_E_LIMIT || (room > 0 && room % BH_PORTAL_TABLE_PAGES);
        if (room < 0)
            return BH_E_QUOTA;
        io.room_pages = (uint32_t)room;
    }
    return BH_OK;
}

static int open_portal(void)
{
    int handle = io_port_call(BH_CALL_PORTAL_OPEN, 0, 0);
    if (handle < 0)
        return handle;
    io.handle = handle;
    io.memory = io_port_memory();
    io.lent_pages = io.wanted_pages = io.room_pages = 0;
    io.is_at_limit = false;
    if (make_room(BH_PROXY_LEAST_PAGES) < 0) {
        io_port_call(BH_CALL_CLOSE, handle, 0);
        return BH_E_QUOTA;
    }
    io.has_portal = true;
    io_ring_bell(); /* Linux may have looked before there was room. */
    io_allow_wakes(2);
    enter(BH_IO_CONNECTING);
    return BH_OK;
}

int io_ask_for_pages(uint32_t pages)
{
    int status = make_room(pages);
    if (status < 0 || pages <= io.wanted_pages)
        return status;
    pages += (GROWTH_PAGES - pages % GROWTH_PAGES) % GROWTH_PAGES;
    io.wanted_pages = pages < io.room_pages ? pages : io.room_pages;
    io.refusals_at_asking = LOAD(io_control()->refusals);
    STORE(io_control()->wanted_pages, io.wanted_pages);
    io_ring_bell();
    io_allow_wakes(2);
    return BH_OK;
}

static void disconnect(enum bh_io_state state)
{
    enter(state);
    io_fail_all();
}

static void ask_early(void)
{
    size_t pages = BH_PROXY_ARENA_PAGE + io.options.early_bytes / BH_PAGE_BYTES +
                   (io.options.early_bytes % BH_PAGE_BYTES != 0);
    make_room(pages < BH_MAX_PORTAL_PAGES ? (uint32_t)pages : BH_MAX_PORTAL_PAGES);
    if (io.lent_pages < pages && io.lent_pages < io.room_pages)
        io_ask_for_pages(pages < io.room_pages ? (uint32_t)pages : io.room_pages);
}

static void greet(void)
{
    struct bh_proxy_control *control = io_control();
    uint32_t pid = LOAD(control->pid);
    io.proxy_address = LOAD(control->address);
    if (LOAD(control->version) != BH_PROXY_VERSION || !pid || pid > INT32_MAX ||
        io.proxy_address > INT64_MAX) {
        io.counts.lies++;
        io_charge_wake();
        disconnect(BH_IO_DISCONNECTED);
        return;
    }
    io.proxy_pid = (int)pid;
    io.counts.connections++;
    io_rings_reset();
    STORE(control->takes_signals, io.options.takes_signals);
    enter(BH_IO_CONNECTED);
    ask_early();
}

/* Only the kernel is believed about which pages are there. */
static void check_portal(void)
{
    int pages = io_port_call(BH_CALL_PORTAL_LENT, io.handle, 0);
    if (pages < 0) {
        io_charge_wake();
        disconnect(BH_IO_DISCONNECTED);
        return;
    }
    bool was_short = io.lent_pages < io.wanted_pages;
    io.lent_pages = (uint32_t)pages;
    if (io.state == BH_IO_CONNECTING) {
        if (pages >= BH_PROXY_LEAST_PAGES)
            greet();
    } else if (was_short && io.lent_pages >= io.wanted_pages) {
        io_announce();
    } else if (was_short && LOAD(io_control()->refusals) != io.refusals_at_asking) {
        io.refusals++;
        io.wanted_pages = io.lent_pages;
        STORE(io_control()->wanted_pages, io.wanted_pages);
        io_announce();
    }
}

static bool is_check_due(void)
{
    uint64_t now_ns = bh_now_ns();
    if (now_ns < io.check_due_ns)
        return false;
    io.check_due_ns = now_ns + CHECK_NS;
    return true;
}

void io_take_news(bool was_woken)
{
    if (io.state == BH_IO_CONNECTING) {
        check_portal();
    } else if (io.state == BH_IO_CONNECTED) {
        uint32_t before = io.news;
        io_take_completions();
        if (was_woken || io.lent_pages < io.wanted_pages || (io.news == before && is_check_due()))
            check_portal();
    }
}

void io_let_go_if_unused(void)
{
    if (!io.has_portal || io.state == BH_IO_CONNECTED || io.state == BH_IO_CONNECTING ||
        io_has_arenas() || io_is_watched())
        return;
    io_port_call(BH_CALL_CLOSE, io.handle, 0);
    io.has_portal = false;
    io.lent_pages = 0;
    io_announce();
}

int bh_io_open(const struct bh_io_options *options)
{
    io_lock();
    int status = io.state != BH_IO_CLOSED ? BH_E_INVALID : io.has_portal ? BH_E_GONE : BH_OK;
    if (status == BH_OK) {
        io.options = options ? *options : (struct bh_io_options){0};
        status = open_portal();
    }
    io_unlock();
    return status;
}

/* BH_E_EMPTY while it is on its way. */
static int try_connecting(void)
{
    if (io.state == BH_IO_CLOSED)
        return BH_E_INVALID;
    if (io.state != BH_IO_DISCONNECTED)
        return io.state == BH_IO_CONNECTED ? BH_OK : BH_E_EMPTY;
    if (io_has_arenas())
        return BH_E_GONE;
    io_let_go_if_unused();
    int status = io.has_portal ? BH_OK : open_portal();
    return status < 0 && status != BH_E_BUSY ? status : BH_E_EMPTY;
}

int bh_io_connect(uint64_t deadline_ns)
{
    bh_io_poll();
    for (bool is_late = false;;) {
        io_lock();
        int status = try_connecting();
        uint32_t seen = io.news;
        io_unlock();
        if (status != BH_E_EMPTY)
            return status;
        status = io_wait_again(seen, deadline_ns, &is_late);
        if (status < 0)
            return status;
    }
}

enum bh_io_state bh_io_state(void)
{
    return LOAD(io.state);
}

void bh_io_close(void)
{
    io_lock();
    disconnect(BH_IO_CLOSED);
    io_unlock();
}

void bh_io_set_ending(enum bh_proxy_ending ending, int status_or_signal)
{
    io_lock();
    if (io.lent_pages) {
        STORE(io_control()->status, (uint32_t)status_or_signal);
        STORE(io_control()->ending, ending);
    }
    io_unlock();
}

uint64_t bh_io_take_signals(void)
{
    return LOAD(io.signals) ? __atomic_exchange_n(&io.signals, 0, __ATOMIC_ACQUIRE) : 0;
}

int bh_io_proxy_pid(void)
{
    return bh_io_state() == BH_IO_CONNECTED ? io.proxy_pid : BH_E_GONE;
}

struct bh_io_counts bh_io_counts(void)
{
    io_lock();
    struct bh_io_counts counts = io.counts;
    counts.lent_bytes = (size_t)io.lent_pages * BH_PAGE_BYTES;
    io_unlock();
    return counts;
}
