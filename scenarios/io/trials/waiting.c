#include <netinet/in.h>

#include "abi/upcall.h"
#include "lib/enclave/call.h"
#include "trials.h"

void try_sockets(void)
{
    enum { CLIENTS = 40 };
    static struct bh_io_listener listener;
    struct sockaddr_in place = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}, {0}};
    void *address = bh_arena_copy(&scratch, &place, sizeof place);
    int server = GOOD(DO(bh_io_socket(AF_INET, SOCK_STREAM, 0))), clients[CLIENTS];
    SAME(DO(bh_io_bind(server, address, sizeof place)), 0);
    SAME(DO(bh_io_listen(server, 4)), 0);
    SAME(bh_io_listener_open(&listener, server, 0), BH_OK);
    SAME(bh_io_listener_next(&listener, IN_MS(20)), -ETIMEDOUT);

    uint8_t *byte = bh_arena_push(&scratch, 1);
    uint64_t before = bh_io_counts().submitted;
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = GOOD(DO(bh_io_socket(AF_INET, SOCK_STREAM, 0)));
        SAME(DO(bh_io_connect_socket(clients[i], address, sizeof place)), 0);
        *byte = (uint8_t)i;
        SAME(DO(bh_io_send(clients[i], byte, 1, 0)), 1);
    }
    for (int i = 0; i < CLIENTS / 2; i++) {
        int peer = GOOD(bh_io_listener_next(&listener, SOON));
        SAME(DO(bh_io_recv(peer, byte, 1, 0)), 1);
        SAME(*byte, i);
        SAME(DO(bh_io_shutdown(peer, SHUT_WR)), 0);
    }
    SAME(bh_io_counts().submitted - before, 4 * CLIENTS); /* and no accept */
    CHECK(bh_io_listener_is_ready(&listener));
    bh_io_listener_close(&listener);
    for (int i = 0; i < CLIENTS; i++)
        SAME(DO(bh_io_recv(clients[i], byte, 1, 0)), i < CLIENTS / 2 ? 0 : -ECONNRESET);
}

enum { THREADS = 31, LAPS = 6 };
static int pipes[THREADS + 1][2];

/* Every other one goes through the proxy's threads. */
static void relay(void *argument)
{
    int(*ends)[2] = argument;
    for (int lap = 0; lap < LAPS; lap++) {
        struct bh_arena arena;
        GOOD(bh_arena_open(&arena, 1, SOON));
        uint8_t *count = bh_arena_push(&arena, 1);
        struct bh_io_op op = BH_IO_CALL(SYS_read, BH_IO_COUNT, 1, (uint64_t)ends[0][0], 0, 1);
        bh_io_point(&op, 1, count, 1);
        SAME(DO((ends - pipes) % 2 ? op : bh_io_read(ends[0][0], count, 1, BH_IO_HERE)), 1);
        ++*count;
        SAME(DO(bh_io_write(ends[1][1], count, 1, BH_IO_HERE)), 1);
        bh_arena_close(&arena);
    }
}

/* The first thread waits in bh_wait for half of the laps. */
void try_threads(void)
{
    static struct bh_thread threads[THREADS];
    for (int i = 0; i <= THREADS; i++)
        open_pipe(pipes[i]);
    for (int i = 0; i < THREADS; i++) {
        struct bh_thread_options options = {16384, BH_INHERIT, words[2] ? i % 2 : BH_INHERIT};
        SAME(bh_thread_start(&threads[i], relay, &pipes[i], &options), BH_OK);
    }
    uint8_t *count = bh_arena_copy(&scratch, "", 1);
    for (int lap = 0; lap < LAPS; lap++) {
        SAME(DO(bh_io_write(pipes[0][1], count, 1, BH_IO_HERE)), 1);
        struct bh_promise promise = {0};
        struct bh_io_op op = bh_io_read(pipes[THREADS][0], count, 1, BH_IO_HERE);
        SAME(bh_io_submit(&promise, &op), BH_OK);
        while (lap % 2 && !bh_io_is_settled(&promise))
            SAME(bh_wait((struct bh_source *[]){bh_io_source()}, 1, SOON), 0);
        SAME(bh_io_await(&promise, SOON), BH_OK);
    }
    SAME(*count, THREADS * LAPS);
    for (int i = 0; i < THREADS; i++)
        SAME(bh_thread_join(&threads[i], SOON), BH_OK);
}

static _Alignas(512) struct bh_trap_frame frame;

static void interrupt_soon(void *unused)
{
    (void)unused;
    bh_sleep_until(IN_MS(30));
    bh_io_announce();
    bh_sleep_until(IN_MS(30));
    __atomic_store_n(&has_signal, true, __ATOMIC_RELEASE);
    kernel_call(BH_CALL_INTERRUPT, (uint64_t)&frame, 0, 0);
}

/* A thread that has just set a handler counts as being in it. */
void try_interruption(void)
{
    struct bh_thread thread;
    int ends[2];
    open_pipe(ends);
    bh_sleep_until(IN_MS(30));
    SAME(kernel_call(BH_CALL_SET_HANDLER, (uint64_t)finish, (uint64_t)&frame, 0), BH_OK);
    uint64_t late_ns = IN_MS(2000);
    uint32_t seen = bh_io_poll();
    SAME(bh_thread_start(&thread, interrupt_soon, NULL, NULL), BH_OK);
    SAME(bh_io_wait(seen, SOON), BH_OK);
    SAME(DO(bh_io_read(ends[0], bh_arena_push(&scratch, 1), 1, BH_IO_HERE)), -EINTR);
    CHECK(bh_now_ns() < late_ns);
    SAME(bh_arena_pop(&scratch, NULL), BH_OK);
}

/* Standard input gets a line, and then the topic a message. */
void try_topics(void)
{
    struct bh_topic orders;
    struct bh_promise promise = {0};
    GOOD(bh_subscribe(&orders, "orders"));
    struct bh_source *sources[] = {&orders.source, bh_io_source()};
    struct bh_io_op op = bh_io_read(0, bh_arena_push(&scratch, 16), 16, BH_IO_HERE);
    SAME(bh_io_submit(&promise, &op), BH_OK);
    while (!bh_io_is_settled(&promise))
        SAME(bh_wait(sources, 2, SOON), 1);
    SAME(promise.result, 5);
    SAME(bh_wait(sources, 2, SOON), 0);
}

/* Signals come as fast as a shell can send them. */
void try_flood(void)
{
    struct bh_promise promise = {0};
    int ends[2];
    open_pipe(ends);
    struct bh_io_op op = bh_io_read(ends[0], bh_arena_push(&scratch, 1), 1, BH_IO_HERE);
    SAME(bh_io_submit(&promise, &op), BH_OK);
    say(open_path("/listening", O_WRONLY | O_CREAT), "%u\n", process.pid);
    while (!bh_io_take_signals())
        GOOD(bh_io_wait(bh_io_poll(), SOON));
    struct bh_io_counts before = bh_io_counts();
    SAME(bh_io_await(&promise, IN_MS(400)), BH_E_TIMEOUT);
    struct bh_io_counts after = bh_io_counts();
    say(1, "%lu %lu\n", after.signals - before.signals, after.wakes - before.wakes);
}

static void measure(const char *name, struct bh_io_op op)
{
    enum { ROUNDS = 300 };
    for (int i = 0; i < 20; i++)
        GOOD(DO(op));
    uint64_t began_ns = bh_now_ns();
    for (int i = 0; i < ROUNDS; i++)
        GOOD(bh_io_do(op, BH_NEVER));
    say(1, "%s %lu\n", name, (bh_now_ns() - began_ns) / ROUNDS);
}

/* Prints the mean of each kind of round trip, in nanoseconds. */
void try_speed(void)
{
    char *page = bh_arena_push(&scratch, BH_PAGE_BYTES);
    measure("nop", bh_io_nop());
    measure("inline", bh_io_read(open_path("/dev/zero", O_RDONLY), page, 1, 0));
    measure("worker", bh_io_write(open_path("/speed", O_RDWR | O_CREAT), page, BH_PAGE_BYTES, 0));
    measure("call", BH_IO_CALL(SYS_getppid, BH_IO_NUMBER, 0, 0));
}
