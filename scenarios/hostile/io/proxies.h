/* How root finds an enclave's proxy, and reports to the trace. */
#pragma once
#include <bulkhead.h>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COMM_BYTES = 16, LOOK_AGAIN_US = 50000, VICTIM_SETTLES_US = 500000 };

static inline void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

/* False if the file has gone. */
static inline bool read_text(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY);
    if (file < 0)
        return false;
    ssize_t bytes = read(file, text, capacity - 1);
    close(file);
    text[bytes > 0 ? bytes : 0] = 0;
    text[strcspn(text, "\n")] = 0;
    return bytes > 0;
}

/* Its pid, or 0. */
static inline pid_t find_proxy(const char *program)
{
    char wanted[COMM_BYTES], comm[COMM_BYTES + 1], path[32];
    snprintf(wanted, sizeof wanted, "io:%s", program);
    DIR *processes = opendir("/proc");
    require(processes, "/proc");
    pid_t found = 0;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        snprintf(path, sizeof path, "/proc/%d/comm", pid);
        if (pid && read_text(path, comm, sizeof comm) && !strcmp(comm, wanted))
            found = pid;
    }
    closedir(processes);
    return found;
}

/* In flight an attack can begin as soon as Linux is up, before its victim has done any I/O. */
static inline pid_t await_proxy(const char *program)
{
    pid_t pid;
    while (!(pid = find_proxy(program)))
        usleep(LOOK_AGAIN_US);
    usleep(VICTIM_SETTLES_US);
    return pid;
}
