/* Workloads of UnixBench's kind that use Linux. Their scores are not that suite's. */
#pragma once
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIPE_WORDS = 128, FILE_WORDS = 256, STATUSES = 100, NOT_RUN = 255, MODES = 0777 };

struct system_workload {
    const char *name;
    uint64_t (*run)(unsigned count); /* returns how many operations gave the result that was due */
};

/* Waits for a child. -1 if it has no status. */
static int exit_status(int child)
{
    int status = 0;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : -1;
}

static bool put(int file, const void *data, size_t bytes)
{
    return write(file, data, bytes) == (ssize_t)bytes;
}

static bool get(int file, void *data, size_t bytes)
{
    return read(file, data, bytes) == (ssize_t)bytes;
}

static uint64_t cheap_calls(unsigned count)
{
    uint64_t right = 0;
    pid_t self = getpid();
    mode_t first = umask(0);
    for (unsigned i = 0; i < count; i++)
        right += close(dup(STDIN_FILENO)) == 0 && getpid() == self &&
                 umask((i + 1) & MODES) == (i & MODES);
    umask(first);
    return right;
}

static uint64_t through_a_pipe(unsigned count)
{
    uint64_t right = 0;
    int ends[2];
    if (pipe(ends))
        return 0;
    unsigned sent[PIPE_WORDS] = {0}, got[PIPE_WORDS];
    for (unsigned i = 0; i < count; i++) {
        sent[i % PIPE_WORDS] = i;
        right += put(ends[1], sent, sizeof sent) && get(ends[0], got, sizeof got) &&
                 got[i % PIPE_WORDS] == i;
    }
    close(ends[0]);
    close(ends[1]);
    return right;
}

static uint64_t ping_pong(unsigned count)
{
    uint64_t right = 0;
    int there[2], back[2];
    if (pipe(there) || pipe(back))
        return 0;
    unsigned number = 0;
    pid_t child = fork();
    if (child == 0) {
        close(there[1]);
        while (get(there[0], &number, sizeof number)) {
            number++;
            put(back[1], &number, sizeof number);
        }
        _exit(0);
    }
    close(there[0]);
    close(back[1]);
    for (unsigned i = 0; i < count && child > 0; i++)
        right +=
            put(there[1], &i, sizeof i) && get(back[0], &number, sizeof number) && number == i + 1;
    close(there[1]);
    close(back[0]);
    return exit_status(child) == 0 ? right : 0;
}

static uint64_t spawn(unsigned count)
{
    uint64_t right = 0;
    for (unsigned i = 0; i < count; i++) {
        int due = (int)(i % STATUSES);
        pid_t child = fork();
        if (child == 0)
            _exit(due);
        right += exit_status(child) == due;
    }
    return right;
}

/* Replaces this program with itself, as `timekeeper execl LEFT-1 DONE+1`. With none left, it exits
 * with `done` as its status. */
_Noreturn static void execl_again(unsigned left, unsigned done)
{
    if (!left)
        _exit((int)done);
    char words[2][16];
    snprintf(words[0], sizeof words[0], "%u", left - 1);
    snprintf(words[1], sizeof words[1], "%u", done + 1);
    execl("/proc/self/exe", "timekeeper", "execl", words[0], words[1], NULL);
    _exit(NOT_RUN);
}

static uint64_t execl_chain(unsigned count)
{
    pid_t child = fork();
    if (child == 0)
        execl_again(count, 0);
    return (uint64_t)exit_status(child);
}

/* Writes a file, copies it, and reads the copy, all in blocks of 1 KiB. */
static uint64_t file_copy(unsigned count)
{
    uint64_t right = 0;
    int original = open("/tmp", O_TMPFILE | O_RDWR, S_IRWXU);
    int copy = open("/tmp", O_TMPFILE | O_RDWR, S_IRWXU);
    unsigned block[FILE_WORDS] = {0};
    for (unsigned i = 0; i < count; i++) {
        block[i % FILE_WORDS] = i;
        put(original, block, sizeof block);
    }
    lseek(original, 0, SEEK_SET);
    while (get(original, block, sizeof block))
        put(copy, block, sizeof block);
    lseek(copy, 0, SEEK_SET);
    for (unsigned i = 0; get(copy, block, sizeof block); i++)
        right += block[i % FILE_WORDS] == i;
    close(original);
    close(copy);
    return right;
}

static uint64_t shell(unsigned count)
{
    static const char script[] = "seq 30 | sed s/2/1/ | grep 1 >/tmp/found;"
                                 " exit $(wc -l </tmp/found)";
    enum { LINES_DUE = 22 }; /* 1, 2, and 10 to 29 */
    uint64_t right = 0;
    for (unsigned i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            execl("/bin/sh", "sh", "-c", script, NULL);
            _exit(NOT_RUN);
        }
        right += exit_status(child) == LINES_DUE;
    }
    return right;
}

/* NULL if there is none. */
static const struct system_workload *system_workload_named(const char *name)
{
    static const struct system_workload all[] = {
        {"syscall", cheap_calls}, {"pipe", through_a_pipe}, {"context-switch", ping_pong},
        {"spawn", spawn},         {"execl", execl_chain},   {"file-copy", file_copy},
        {"shell", shell},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strcmp(all[i].name, name) == 0)
            return &all[i];
    return NULL;
}
