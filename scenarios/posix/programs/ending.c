/* Ends in the way that its first argument names. */
#include <pthread.h>
#include <signal.h>

#include "check.h"

static volatile sig_atomic_t is_over;

static void *spin(void *unused)
{
    while (!is_over)
        ;
    return unused;
}

static void *leave(void *unused)
{
    (void)unused;
    sleep_ms(10);
    exit(9);
}

static void end_spin(int number)
{
    is_over = number;
}

static int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char frame[200000];
    frame[0] = 1;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    pthread_t thread;
    int ends[2];
    if (!strcmp(way, "handles"))
        signal(SIGTERM, end_spin);
    printf("%s\n", way);
    fflush(stdout);
    if (!strcmp(way, "echo")) {
        for (int i = 2; i < argc; i++)
            printf("[%s]\n", argv[i]);
        printf("%s\n", getenv("WORD"));
    } else if (!strcmp(way, "abort")) {
        abort();
    } else if (!strcmp(way, "fault")) {
        __asm__ volatile("mov x0, #8; str x0, [x0]" ::: "x0");
    } else if (!strcmp(way, "overflow")) {
        signal(SIGSEGV, end_spin);
        descend(1000);
    } else if (!strcmp(way, "trap")) {
        __builtin_trap();
    } else if (!strcmp(way, "pipe")) {
        return pipe(ends) || close(ends[0]) || write(ends[1], "x", 1);
    } else if (!strcmp(way, "alarm") || !strcmp(way, "stuck")) {
        ualarm(50000, 0);
        return way[0] == 'a' ? !spin(NULL) : pipe(ends) || read(ends[0], ends, 1);
    } else if (!strcmp(way, "thread")) {
        pthread_create(&thread, NULL, spin, NULL);
        pthread_create(&thread, NULL, leave, NULL);
        pause();
    } else if (!strcmp(way, "spins") || !strcmp(way, "handles")) {
        spin(NULL);
    }
    return 7 + is_over;
}
