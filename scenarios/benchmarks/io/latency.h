/* The rows of table 3.2, as lmbench's lat_syscall and lat_fs define them. The file that includes
 * this defines the calls that are timed, each of which fails with a negative result. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "turn.h"

static bool timed_null(void);
static int timed_open(const char *path, int flags);
static int timed_close(int file);
static long timed_read(int file, void *data, size_t bytes);
static long timed_write(int file, const void *data, size_t bytes);
static long timed_stat_size(const char *path);
static long timed_fstat_size(int file);
static int timed_unlink(const char *path);

enum { MOST_ROWS = 32, FILE_MODE = 0600 };

#define SUBJECT "/tmp/subject"

static struct {
    const struct row *row;
    int zero, null, subject;
    long subject_bytes; /* grows between batches, so that an old answer is a wrong one */
    size_t file_bytes;
    char names[FILES][16], content[10 << 10];
    const char *name; /* of the file whose turn it is */
} bench;

static bool call_open(void)
{
    int file = timed_open(SUBJECT, O_RDONLY);
    return file >= 0 && timed_close(file) == 0;
}

static bool call_read(void)
{
    char byte = 1;
    return timed_read(bench.zero, &byte, 1) == 1 && byte == 0;
}

static bool call_write(void)
{
    return timed_write(bench.null, bench.content, 1) == 1;
}

static bool call_stat(void)
{
    return timed_stat_size(SUBJECT) == bench.subject_bytes;
}

static bool call_fstat(void)
{
    return timed_fstat_size(bench.subject) == bench.subject_bytes;
}

static bool call_make(void)
{
    size_t bytes = bench.file_bytes;
    int file = timed_open(bench.name, O_WRONLY | O_CREAT | O_TRUNC);
    return file >= 0 && (!bytes || timed_write(file, bench.content, bytes) == (long)bytes) &&
           timed_close(file) == 0;
}

static bool call_remove(void)
{
    return timed_unlink(bench.name) == 0;
}

static bool was_made(void)
{
    struct stat about;
    return stat(bench.name, &about) == 0 && about.st_size == (long)bench.file_bytes &&
           unlink(bench.name) == 0;
}

static bool was_removed(void)
{
    return access(bench.name, F_OK) < 0 && errno == ENOENT;
}

typedef bool step(void);

static const struct row {
    const char *name;
    unsigned calls, file_kib;
    step *timed, *before, *after;
} rows[] = {
    {"null", QUICK_CALLS, .timed = timed_null},
    {"open", SLOW_CALLS, .timed = call_open},
    {"read", QUICK_CALLS, .timed = call_read},
    {"write", QUICK_CALLS, .timed = call_write},
    {"stat", SLOW_CALLS, .timed = call_stat},
    {"fstat", SLOW_CALLS, .timed = call_fstat},
    {"mk-0k", FILES, 0, call_make, NULL, was_made},
    {"rm-0k", FILES, 0, call_remove, call_make, was_removed},
    {"mk-1k", FILES, 1, call_make, NULL, was_made},
    {"rm-1k", FILES, 1, call_remove, call_make, was_removed},
    {"mk-4k", FILES, 4, call_make, NULL, was_made},
    {"rm-4k", FILES, 4, call_remove, call_make, was_removed},
    {"mk-10k", FILES, 10, call_make, NULL, was_made},
    {"rm-10k", FILES, 10, call_remove, call_make, was_removed},
};

static bool repeat(step *each, unsigned calls)
{
    for (unsigned index = 0; each && index < calls; index++) {
        bench.name = bench.names[index % FILES];
        if (!each())
            return false;
    }
    return true;
}

static void time_batch(struct turn *turn, int sample)
{
    const struct row *row = bench.row;
    expect(turn,
           pwrite(bench.subject, "+", 1, bench.subject_bytes++) == 1 &&
               repeat(row->before, row->calls),
           "its files could not be prepared");
    sample_begin(turn);
    bool were_right = repeat(row->timed, row->calls);
    sample_end(turn, sample);
    expect(turn, were_right, "a call did not give the result that was due");
    expect(turn, repeat(row->after, row->calls), "a file was not as the calls left it");
}

static void time_row(const struct row *row, struct turn *turn)
{
    bench.row = row;
    bench.file_bytes = (size_t)row->file_kib << 10;
    turn->units = row->calls;
    take_samples(turn, time_batch);
}

/* Why the calls would not each reach Linux, or NULL. Only Linux knows that a sealed file is
 * full, and how far a descriptor has been read. */
static const char *buffering(void)
{
    char text[64] = {0}, path[64];
    int sealed = memfd_create("sealed", MFD_ALLOW_SEALING), self = open("/bin/busybox", O_RDONLY);
    sprintf(path, "/proc/self/fdinfo/%d", self);
    int about = open(path, O_RDONLY);
    if (self < 0 || about < 0 || ftruncate(sealed, 8) || fcntl(sealed, F_ADD_SEALS, F_SEAL_GROW))
        return "its files could not be opened";
    for (int attempt = 0; attempt <= 8; attempt++)
        if (write(sealed, "+", 1) != (attempt < 8 ? 1 : -1))
            return "writes are buffered";
    /* Nothing but reads from here on: any other call gives back what was read ahead. */
    for (int attempt = 0; attempt < 8; attempt++)
        if (read(self, text, 1) != 1)
            return "its files could not be read";
    if (read(about, text, sizeof text - 1) < 0 || strncmp(text, "pos:\t8\n", 7) != 0)
        return "reads are buffered";
    return NULL;
}

/* Prints only at the end, so that no row is timed beside the serial line's work. */
static int time_rows(unsigned sample_ms, int count, char *names[])
{
    static struct turn turns[MOST_ROWS];
    if (count > MOST_ROWS)
        return EXIT_FAILURE;
    bench.zero = open("/dev/zero", O_RDONLY);
    bench.null = open("/dev/null", O_WRONLY);
    bench.subject = open(SUBJECT, O_RDWR | O_CREAT | O_TRUNC, FILE_MODE);
    for (unsigned index = 0; index < FILES; index++)
        sprintf(bench.names[index], "/tmp/file-%u", index);

    const char *unfit = buffering();
    for (int i = 0; i < count; i++) {
        turns[i] = (struct turn){.row = names[i], .sample_ms = sample_ms, .wrong = unfit};
        for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++)
            if (strcmp(row->name, names[i]) == 0)
                time_row(row, &turns[i]);
        expect(&turns[i], turns[i].units, "there is no such row");
    }
    for (int i = 0; i < count; i++) {
        char line[LINE_BYTES];
        size_t bytes = turn_line(&turns[i], line);
        if (write(STDOUT_FILENO, line, bytes) != (long)bytes)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
