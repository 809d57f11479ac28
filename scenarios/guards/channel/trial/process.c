/* Trials of a client as a Linux program. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "../hold.h"
#include "abi/image.h"
#include "trial.h"

enum { HELD_WORDS = 16384, LARGE_BYTES = 100000 };

static volatile sig_atomic_t handled, must_end;
static bool was_constructed;

__attribute__((constructor)) static void construct(void)
{
    was_constructed = true;
}

/* It uses floating point and makes a call, as neither may show in what it interrupted. */
static void on_signal(int signal)
{
    static volatile double root;
    root = sqrt(root + getpid());
    handled++;
    must_end |= signal == SIGTERM;
}

static void catch (int signal, int flags)
{
    sigaction(signal, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
}

/* Until SIGTERM. */
int try_holding(const char *unused)
{
    (void)unused;
    volatile uint64_t *memory = calloc(HELD_WORDS, sizeof *memory);
    unsigned rounds = 0, wrong = 0, moves = 0, core = 0, last_core = 0;
    if (!memory)
        return 1;
    catch (SIGUSR1, SA_RESTART);
    catch (SIGTERM, SA_RESTART);
    puts("holding");
    fflush(stdout);
    for (; !must_end; rounds++) {
        wrong += !registers_stay(rounds);
        for (uint64_t i = 0; i < HELD_WORDS; i++) {
            wrong += memory[i] != i * rounds;
            memory[i] += i;
        }
        syscall(SYS_getcpu, &core, NULL, NULL);
        moves += rounds && core != last_core;
        last_core = core;
    }
    free((void *)memory);
    printf("%u rounds, %d signals, %u moves, %u wrong\n", rounds, handled - 1, moves, wrong);
    return wrong != 0;
}

static bool files_work(uint8_t *large)
{
    struct stat about;
    FILE *file = fopen("/trial", "w+");
    if (!file)
        return false;
    for (size_t at = 0; at < LARGE_BYTES; at++)
        large[at] = byte_of(1, at);
    bool works = fwrite(large, 1, LARGE_BYTES, file) == LARGE_BYTES && !fseek(file, 0, SEEK_SET);
    memset(large, 0, LARGE_BYTES);
    works &= fread(large, 1, LARGE_BYTES, file) == LARGE_BYTES;
    for (size_t at = 0; at < LARGE_BYTES; at++)
        works &= large[at] == byte_of(1, at);
    works &= !fclose(file) && !rename("/trial", "/tried") && !stat("/tried", &about) &&
             about.st_size == LARGE_BYTES && !unlink("/tried");
    return works && access("/tried", F_OK) < 0 && errno == ENOENT;
}

/* Far more in all than the heap holds, and each comes zeroed. */
static bool heap_works(void)
{
    for (int i = 0; i < 20; i++) {
        volatile uint8_t *block = calloc(1, 2 * (size_t)LARGE_BYTES);
        bool is_zero = block && !block[LARGE_BYTES];
        if (block)
            block[LARGE_BYTES] = 1;
        free((void *)block);
        if (!is_zero)
            return false;
    }
    return true;
}

static void say_goodbye(void)
{
    puts("at exit");
}

int try_libc(const char *argument)
{
    uint8_t *large = malloc(LARGE_BYTES);
    uint64_t drawn[2] = {0};
    struct timespec time;
    printf("argument '%s', constructed %d, %.3f\n", argument, was_constructed, sqrt(2));
    printf("files %d, heap %d\n", large && files_work(large), heap_works());
    free(large);
    bool is_drawn = getrandom(drawn, sizeof drawn, 0) == sizeof drawn && drawn[0] != drawn[1];
    uint64_t began_ns = bh_now_ns();
    bool has_slept = !usleep(30000) && bh_now_ns() - began_ns >= 30 * BH_MS;
    printf("random %d, slept %d, time %d\n", is_drawn, has_slept,
           !clock_gettime(CLOCK_REALTIME, &time));
    return atexit(say_goodbye);
}

/* The shell sends SIGUSR1 again and again, and later writes to the standard input. */
int try_signals(const char *unused)
{
    (void)unused;
    char byte;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    catch (SIGUSR2, 0);
    sigprocmask(SIG_BLOCK, &set, NULL);
    raise(SIGUSR2);
    int while_blocked = handled;
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    printf("blocked %d, unblocked %d\n", while_blocked, handled);
    catch (SIGUSR1, 0);
    fflush(stdout);
    int slept = usleep(100000000) < 0 ? errno : 0;
    int cut = read(STDIN_FILENO, &byte, 1) < 0 ? errno : 0;
    catch (SIGUSR1, SA_RESTART);
    handled = 0;
    ssize_t restarted = read(STDIN_FILENO, &byte, 1);
    printf("sleep %d, read %d, restarted %zd after %d\n", slept, cut, restarted, handled > 0);
    return 0;
}

static void leave(int signal)
{
    _exit(signal);
}

/* The standard input is silent for a while. */
int try_pestered(const char *how)
{
    char byte;
    signal(SIGUSR1, leave);
    if (strcmp(how, "ignoring") == 0)
        signal(SIGUSR1, SIG_IGN);
    return (int)read(STDIN_FILENO, &byte, 1);
}

int try_bulkhead(const char *unused)
{
    (void)unused;
    struct bh_topic out, in, denied;
    struct bh_message_info info = {0};
    char heard[8] = "";
    size_t bytes;
    const char *settings = bh_settings(&bytes);
    printf("settings '%.*s'\n", (int)bytes, settings ? settings : "");
    if (bh_advertise(&out, "chatter") || bh_subscribe(&in, "chatter"))
        return 1;
    struct bh_source *sources[] = {&channel.source, &in.source};
    int before = bh_wait(sources, 2, bh_now_ns() + 10 * BH_MS);
    bh_publish(&out, "hello", 5);
    int after = bh_wait(sources, 2, bh_now_ns() + PATIENCE_NS);
    int size = bh_receive(&in, heard, sizeof heard - 1, &info);
    printf("waits %d %d, %d '%s', own %d, %s\n", before, after, size, heard,
           info.sender == bh_own_sender(&in), bh_status_text(bh_subscribe(&denied, "other")));
    bh_next_period();
    uint64_t began_ns = bh_now_ns();
    for (int i = 0; i < 5; i++)
        bh_next_period();
    printf("5 periods in %.0f0 ms\n", (double)(bh_now_ns() - began_ns) / (10 * BH_MS));
    bh_log("a line from %s", "the client");
    bh_note(7, 77);
    return 0;
}

int try_fault(const char *how)
{
    static const uint32_t return_instruction[] = {0xd65f03c0};
    static uint32_t data[1];
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "code") == 0)
        *(volatile uint32_t *)(uintptr_t)try_fault = 0;
    if (strcmp(how, "data") == 0) {
        data[0] = return_instruction[0];
        ((void (*volatile)(void))(uintptr_t)data)();
    }
    return *(volatile int *)(uintptr_t)BH_PROGRAM_END;
}

static long call(const char *name, uint8_t *buffer, size_t bytes)
{
    struct timespec time;
    struct bh_topic topic;
    uint64_t until_ns = bh_now_ns() + 20 * BH_MS;
    if (strcmp(name, "open") == 0)
        return open("/dev/zero", O_RDONLY) > STDERR_FILENO ? 0 : -1;
    if (strcmp(name, "getpid") == 0)
        return syscall(SYS_getpid) > 0 ? 0 : -1;
    if (strcmp(name, "time") == 0)
        return clock_gettime(CLOCK_REALTIME, &time);
    if (strcmp(name, "sleep") == 0)
        return usleep(20000) || bh_now_ns() < until_ns;
    if (strcmp(name, "wait") == 0)
        return bh_channel_wait(&channel, until_ns) != BH_E_TIMEOUT || bh_now_ns() < until_ns;
    if (strcmp(name, "receive") == 0)
        return bh_subscribe(&topic, "chatter") ? 1 : bh_receive(&topic, buffer, bytes, NULL);
    if (strcmp(name, "fork") == 0)
        return fork();
    int file = open("/dev/zero", O_RDWR);
    if (strcmp(name, "read") == 0)
        return read(file, buffer, bytes);
    if (strcmp(name, "readv") == 0)
        return readv(file, (struct iovec[]){{buffer, 1}, {buffer + 1, bytes - 1}}, 2);
    if (strcmp(name, "write") == 0)
        return write(file, buffer, bytes);
    return strcmp(name, "dup") == 0 ? dup2(file, 20) : close(file);
}

/* Shows a call's result, and how many bytes changed in and after its buffer of 16. */
int try_call(const char *name)
{
    uint8_t buffer[64];
    int changed = 0;
    memset(buffer, 1, sizeof buffer);
    long result = call(name, buffer, 16);
    for (size_t at = 0; at < sizeof buffer; at++)
        changed += buffer[at] != 1;
    printf("%ld %d %d\n", result, result == -1 ? errno : 0, changed);
    return 0;
}
