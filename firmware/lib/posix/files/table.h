/* The program's descriptors, and the open files behind them.
 *
 * The numbers that the program sees are chosen here. Each file is one descriptor of the proxy's,
 * however often it was duplicated, and Linux cannot give that one out again while it is held. */
#pragma once
#include "bulkhead_io.h"
#include "lib/posix/posix.h"

enum { DESCRIPTORS = BH_PROXY_DESCRIPTORS };

enum file_kind {
    KIND_UNKNOWN, /* not asked, as that costs a round trip: it may be any of the others */
    KIND_REGULAR,
    KIND_DEVICE, /* /dev/null, /dev/zero or /dev/full */
    KIND_RANDOM, /* read within the enclave */
    KIND_STREAM, /* anything else, which may block */
    KIND_SOCKET,
    KIND_EPOLL,
};

enum direction { READING, WRITING };

struct request;

struct file {
    uint16_t holders; /* descriptors, calls in progress and requests; 0 if it is not open */
    uint16_t descriptors;
    uint8_t kind;
    bool is_busy[2];    /* by direction: a call has its turn */
    bool is_shared;     /* another process may have the same offset */
    bool may_buffer;    /* as its kind and flags allow, until a write fails */
    bool has_written;   /* the last write went through whole */
    uint8_t transfers;  /* reads and writes, counted up to a few */
    uint8_t late_error; /* of a write that had already returned */
    uint32_t takes;     /* reads and accepts */
    /* Reads or accepts that Linux was given and the program has not had: given up, or made ahead.
     */
    struct request *input[2];
    struct request *output; /* a write that was given up */
    union {
        struct {
            uint64_t device, inode;
            uint32_t streak, streak_epoch; /* reads in a row */
        };
        struct {
            bool is_nonblocking, has_records;
            uint64_t timeout_ns[2]; /* by direction, or 0 */
        };
    };
};

static inline bool file_never_blocks(const struct file *file)
{
    return file->kind == KIND_REGULAR || file->kind == KIND_DEVICE;
}

/* Files */

int file_number(const struct file *file); /* the proxy's descriptor */
struct file *file_by_number(int number);

/* Holds a descriptor that Linux has just made. NULL, with a log line, if it cannot be new. */
struct file *file_adopt(long number);

struct file *file_hold(struct file *file);

/* Never waits: the last holder's close goes out unattended. `file` may be NULL. */
void file_release(struct file *file);

/* Asks Linux for the kind, unless it is known. */
int file_learn(struct file *file);

/* One call at a time reads a file, and one writes it. */
int file_take_turn(struct file *file, enum direction direction, uint64_t deadline_ns);

/* Descriptors */

struct file *table_find(int descriptor); /* NULL if it is not open */
bool table_has_room(unsigned count);

/* Gives the lowest free descriptor from `least` to the file, or -EMFILE. */
int table_add(struct file *file, unsigned least, bool closes_on_exec);

/* The same for a descriptor that Linux has just made. An error is passed on. */
int table_adopt(long number, enum file_kind kind, bool closes_on_exec);

/* `descriptor` is free. */
void table_put(int descriptor, struct file *file, bool closes_on_exec);

/* Frees the descriptor, whose hold on the file becomes the caller's. */
struct file *table_take(int descriptor);

bool *table_closes_on_exec(int descriptor);

/* A child's current folder, which the table holds. NULL for the proxy's own. */
struct file **table_folder(void);

/* Ends a hold from table_take as close does, waiting for Linux if it was the last. */
int file_close(struct file *file);
