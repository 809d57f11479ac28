/* The program's buffers, and the data that waits between them and Linux.
 *
 * Only files that never block are read ahead or written behind. Any call that could show this, to
 * the program or to another process, first puts Linux where it would be without. */
#pragma once
#include "lib/posix/files/request.h"

/* vector.c: a place in the program's buffers. */

struct vector {
    uint64_t address; /* of the rest of this piece */
    size_t piece_bytes;
    uint64_t pieces_at; /* the struct iovec that come next */
    size_t piece_count;
    size_t bytes;    /* left in all */
    bool is_runtime; /* the memory is not the program's, and needs no check */
};

int vector_of_one(struct vector *vector, uint64_t address, size_t bytes, enum direction direction);
int vector_of_many(struct vector *vector, uint64_t pieces_at, uint64_t count,
                   enum direction direction);

/* Each moves on by `bytes`. */
int vector_fill(struct vector *vector, const void *from, size_t bytes);
int vector_drain(struct vector *vector, void *to, size_t bytes);
void vector_skip(struct vector *vector, size_t bytes);

static inline size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* transfer.c */

/* Waits for a write that was given up, which the next must not overtake. */
int transfer_await_output(struct file *file, uint64_t deadline_ns);

/* Waits for a write, and takes over the request. */
long transfer_finish_write(struct file *file, struct request *request, uint64_t deadline_ns);

/* Ends what is pending on a file that has lost its last descriptor. */
void transfer_forget(struct file *file);

/* ahead.c: a file's `input`. */

/* A read at the file's own offset, by the call that has the turn. */
long input_read(struct file *file, struct vector *vector);

/* Waits for the oldest input, which stays in place if it is given up. 1 if there is a result to
 * deliver, and 0 if there is no input. */
int input_await(struct file *file, uint64_t deadline_ns);

/* The same for a socket's, where that an earlier call found nothing says nothing now. */
int input_await_earlier(struct file *file, uint64_t deadline_ns);

void input_add(struct file *file, struct request *request);
void input_pop(struct file *file);
size_t input_bytes(const struct file *file);

/* Whether one of the files that have input does not block. */
bool ahead_is_active(void);

/* The program has heard from outside, and may know of changes to what was read ahead. */
void ahead_expire(void);

enum ahead_scope { AHEAD_ALL, AHEAD_SHARED, AHEAD_SAME_INODE };

/* Moves Linux's offsets back to where the program has read. `file` is for AHEAD_SAME_INODE. */
int ahead_give_back(enum ahead_scope scope, const struct file *file);

/* behind.c */

/* Takes all of the vector, or returns 0 if this write has to be made at once. */
long behind_write(struct file *file, struct vector *vector);

/* Waits for the writes so far: all, or if any is to the same inode as `file`. */
int behind_drain(const struct file *file);
int behind_drain_regardless(void); /* of signals */
bool behind_is_active(void);

/* Lets go of the files that have nothing left to write. */
void behind_reap(void);

/* The file's late error, once. */
int behind_take_error(struct file *file);

/* Keeps a closed file's late error for the exit status. */
void behind_forget(struct file *file);

/* The errno of a write that is lost, and of which the program has not been told, or 0. */
int behind_untold_error(void);

/* files.c */

/* Both: afterwards Linux is where it would be without any buffering. */
int settle(void);

/* receive.c and send.c, for read and write on a KIND_SOCKET. */
long socket_read(struct file *file, struct vector *vector, int flags);
long socket_write(struct file *file, struct vector *vector, int flags);
