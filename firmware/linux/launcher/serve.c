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

static int64_t call_linux(void)
{
    uint64_t x[EXCHANGE_ARGUMENTS];
    memcpy(x, exchange->arguments, sizeof x);
    for (unsigned rest = exchange->pointers % (1 << EXCHANGE_ARGUMENTS); rest; rest &= rest - 1)
        x[__builtin_ctz(rest)] += (uintptr_t)exchange->data;
    long result = syscall((long)exchange->number, x[0], x[1], x[2], x[3], x[4], x[5]);
    return result == -1 ? -errno : result;
}

static void note_signal(int signal)
{
    int error = errno;
    __atomic_fetch_or(&exchange->signals, UINT64_C(1) << (signal - 1), __ATOMIC_RELAXED);
    syscall(SYS_write, client_descriptor, NULL, 0); /* ends a wait, even one that has yet to begin */
    errno = error;
}

/* No call is restarted here, as the client's handler has to run first. */
static int64_t dispose(int signal, uint64_t disposition)
{
    struct sigaction action = {.sa_handler = disposition == EXCHANGE_CATCH    ? note_signal
                                             : disposition == EXCHANGE_IGNORE ? SIG_IGN
                                                                              : SIG_DFL};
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
