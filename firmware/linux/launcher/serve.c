/* Carries out the client's requests: lib/client/exchange.h. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher.h"

static struct bh_topic topics[EXCHANGE_TOPICS];

static int64_t give_command(char *const words[])
{
    size_t bytes = 0;
    for (; *words; words++) {
        size_t word_bytes = strlen(*words) + 1;
        if (word_bytes > EXCHANGE_COMMAND_BYTES - bytes)
            return BH_E_SIZE;
        memcpy(exchange->data + bytes, *words, word_bytes);
        bytes += word_bytes;
    }
    return (int64_t)bytes;
}

extern const char last_look[], after_call[];

/* A signal between the look and the call sends it back to the look, so none is slept through. */
__attribute__((used, noinline)) static int64_t call_unless_signalled(uint64_t heeded,
                                                                     const uint64_t *x)
{
    register uint64_t x0 __asm__("x0") = x[0], x1 __asm__("x1") = x[1], x2 __asm__("x2") = x[2];
    register uint64_t x3 __asm__("x3") = x[3], x8 __asm__("x8") = exchange->number;
    __asm__ volatile(".globl last_look, after_call\n"
                     "last_look: ldr x9, %1; tst x9, %2; b.ne 1f; svc #0\n"
                     "after_call: b 2f\n"
                     "1: mov x0, %3\n"
                     "2:"
                     : "+r"(x0)
                     : "Q"(exchange->signals), "r"(heeded), "i"(EXCHANGE_NOT_BEGUN), "r"(x1),
                       "r"(x2), "r"(x3), "r"(x8)
                     : "x9", "cc", "memory");
    return (int64_t)x0;
}

static int64_t call_linux(void)
{
    uint64_t x[EXCHANGE_ARGUMENTS];
    memcpy(x, exchange->arguments, sizeof x);
    for (unsigned rest = exchange->pointers % (1 << EXCHANGE_ARGUMENTS); rest; rest &= rest - 1)
        x[__builtin_ctz(rest)] += (uintptr_t)exchange->data;
    uint64_t number = exchange->number;
    bool may_block = number == SYS_read || number == SYS_write || number == SYS_openat;
    return call_unless_signalled(may_block ? exchange->heeded : 0, x);
}

static void note_signal(int signal, siginfo_t *info, void *context)
{
    (void)info;
    mcontext_t *was = &((ucontext_t *)context)->uc_mcontext;
    if (was->pc > (uintptr_t)last_look && was->pc < (uintptr_t)after_call)
        was->pc = (uintptr_t)last_look;
    int error = errno;
    __atomic_fetch_or(&exchange->signals, UINT64_C(1) << (signal - 1), __ATOMIC_RELAXED);
    syscall(SYS_write, client_descriptor, NULL,
            0); /* ends a wait, even one that has yet to begin */
    errno = error;
}

/* No call is restarted here, as the client's handler has to run first. */
static int64_t dispose(int signal, uint64_t disposition)
{
    struct sigaction action = {.sa_handler = disposition == EXCHANGE_IGNORE ? SIG_IGN : SIG_DFL};
    if (disposition == EXCHANGE_CATCH)
        action = (struct sigaction){.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO};
    return sigaction(signal, &action, NULL) < 0 ? -errno : 0;
}

static int64_t open_topic(struct bh_topic *topic, uint64_t role)
{
    char name[BH_NAME_BYTES + 1] = {0};
    memcpy(name, exchange->data, BH_NAME_BYTES);
    int status = role == BH_PUBLISHER ? bh_advertise(topic, name) : bh_subscribe(topic, name);
    return status < 0 ? status : (int64_t)bh_own_sender(topic);
}

static int64_t await(uint64_t wanted, bool wants_bell, uint64_t deadline_ns)
{
    struct bh_source bell = {.handle = client_descriptor}, *sources[BH_MAX_WAIT];
    int meanings[BH_MAX_WAIT];
    size_t count = 0;
    for (int topic = 0; topic < EXCHANGE_TOPICS && count < BH_MAX_WAIT; topic++) {
        if (wanted >> topic & 1) {
            meanings[count] = topic;
            sources[count++] = &topics[topic].source;
        }
    }
    if (wants_bell && count < BH_MAX_WAIT) {
        meanings[count] = EXCHANGE_TOPICS;
        sources[count++] = &bell;
    }
    int found = bh_wait(sources, count, deadline_ns);
    if (found < 0 || (size_t)found >= count)
        return EXCHANGE_TOPICS;
    if (sources[found] == &bell)
        syscall(SYS_read, client_descriptor, NULL, 0);
    return meanings[found];
}

int64_t serve(char *const words[])
{
    const uint64_t *x = exchange->arguments;
    struct bh_topic *topic = &topics[x[0] % EXCHANGE_TOPICS];
    switch (exchange->request) {
    case EXCHANGE_SYSTEM_CALL:
        return call_linux();
    case EXCHANGE_COMMAND:
        return give_command(words);
    case EXCHANGE_SIGNAL:
        return dispose((int)x[0], x[1]);
    case EXCHANGE_LOG:
        bh_log("%.*s", (int)(x[0] < BH_LOG_BYTES ? x[0] : BH_LOG_BYTES), exchange->data);
        return BH_OK;
    case EXCHANGE_NEXT_PERIOD:
        return bh_next_period();
    case EXCHANGE_TOPIC_OPEN:
        return open_topic(topic, x[1]);
    case EXCHANGE_TOPIC_CLOSE:
        bh_topic_close(topic);
        return BH_OK;
    case EXCHANGE_PUBLISH:
        return bh_publish(topic, exchange->data, x[1]);
    case EXCHANGE_RECEIVE:
        return bh_receive(topic, exchange->data, x[1], &exchange->info);
    case EXCHANGE_WAIT:
        return await(x[0], x[1], x[2]);
    default:
        return BH_E_INVALID;
    }
}
