/* Calls while the proxy is stopped, and what is left of them when it goes on. With an argument each
 * is ended by SIGALRM, and otherwise by the image's timeout. It prints nothing until the end. */
#include <dirent.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "loopback.h"

static bool uses_alarms;
static long longest_ms, began_ms;

static void begin(void)
{
    began_ms = now_ms();
    if (uses_alarms)
        alarm_in_ms(100);
}

static void end(void)
{
    long took_ms = now_ms() - began_ms;
    longest_ms = took_ms > longest_ms ? took_ms : longest_ms;
}

#define STALLED(call) (begin(), show(#call, (long)(call)), end())

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void have_proxy_stopped(void)
{
    MUST(write(1, "stop me\n", 8));
    usleep(500000);
}

/* The call that stalls is the runtime's own, which gives back what was read ahead. */
static int rewind_late(int file)
{
    char text[4];
    for (int i = 0; i < 7; i++)
        MUST(read(file, text, 1));
    have_proxy_stopped();
    STALLED(access("f", F_OK));
    SHOW_TEXT(read(file, text, 4), text);
    return 0;
}

/* Nothing that Linux may yet do is made again, and no earlier send outlasts SO_SNDTIMEO. */
static int write_late(int file)
{
    int pair[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    struct timeval patience = {.tv_usec = 50000};
    MUST(setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience));
    catch_signal(SIGALRM, SA_RESTART);
    have_proxy_stopped();
    STALLED(write(file, "x", 1));
    STALLED(mkdir("d", 0700));
    SHOW(send(pair[0], "a", 1, 0));
    SHOW(send(pair[0], "b", 1, 0));
    while (access("d", F_OK) < 0)
        usleep(100000);
    SHOW(lseek(file, 0, SEEK_CUR));
    return 0;
}

/* The pipe's reader is closed while Linux owes the answer to its last read. */
static int close_late(void)
{
    char byte;
    MUST(write(1, "reading\n", 8));
    SHOW(read(0, &byte, 1));
    SHOW(close(0));
    sleep(3);
    return 0;
}

/* Descriptors 0 and 3 have one offset. */
static int read_by_turns(void)
{
    char text[4];
    for (int i = 0; i < 7; i++)
        MUST(read(0, text, 1));
    SHOW_TEXT(read(3, text, 2), text);
    SHOW_TEXT(read(0, text, 1), text);
    return 0;
}

int main(int count, char **words)
{
    static char output[8192];
    char text[32];
    int ends[2], pair[2], server = listening(0, 7200), epoll = MUST(epoll_create1(0));
    struct stat status;
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 42}};
    MUST(-setvbuf(stdout, output, _IOFBF, sizeof output));
    uses_alarms = count > 1;
    catch_signal(SIGALRM, 0);
    int file = MUST(open("f", O_RDWR | O_CREAT, 0600));
    MUST(pwrite(file, "0123456789", 10, 0));
    if (uses_alarms && !strcmp(words[1], "rewind"))
        return rewind_late(file);
    if (uses_alarms && !strcmp(words[1], "write"))
        return write_late(file);
    if (uses_alarms && !strcmp(words[1], "close"))
        return close_late();
    if (uses_alarms && !strcmp(words[1], "turns"))
        return read_by_turns();
    MUST(pipe(ends));
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    MUST(write(ends[1], "in the pipe", 11));
    MUST(write(pair[1], "a record", 8));
    MUST(write(pair[0], "an edge", 7));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, pair[1], &event));
    connected(7200);
    int before = open_descriptors();

    have_proxy_stopped();
    STALLED(open("f", O_RDONLY));
    STALLED(stat("f", &status));
    STALLED(read(ends[0], text, 20));
    STALLED(recv(pair[0], text, 20, 0));
    STALLED(accept(server, NULL, NULL));
    STALLED(poll(&(struct pollfd){ends[1], POLLIN, 0}, 1, 50));
    STALLED(epoll_wait(epoll, &event, 1, 50));
    STALLED(read(file, text, 4));
    alarm_in_ms(0);
    uses_alarms = false;
    while (access("f", F_OK) < 0)
        usleep(100000);

    SHOW(lseek(file, 0, SEEK_CUR));
    SHOW_TEXT(read(ends[0], text, 2), text);
    SHOW(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0));
    SHOW_TEXT(read(ends[0], text, 20), text);
    SHOW_TEXT(recv(pair[0], text, 20, 0), text);
    SHOW(epoll_wait(epoll, &event, 1, 50) * event.data.u64);
    SHOW(close(accept(server, NULL, NULL)));
    SHOW(open_descriptors() - before);
    SHOW(longest_ms);
    return 0;
}
