/* The calls that take more than forwarding, and what their modules need of each other. */
#pragma once
#include "lib/posix/files/request.h"

struct call {
    long number;
    const uint64_t *a; /* its six arguments */
    struct file *file; /* held, if the first is a descriptor */
};

typedef long handler(const struct call *call);

/* descriptor.c */
handler call_openat, call_close, call_close_range, call_dup, call_dup3, call_pair, call_eventfd2,
    call_memfd_create, call_chdir, call_fsync, call_copy;

/* control.c */
handler call_fcntl, call_ioctl;

/* identity.c */
handler call_getgroups, call_set_id;

/* transfer.c */
handler call_read, call_write;

/* socket.c */
handler call_socket, call_with_address, call_accept, call_get_name, call_getsockopt,
    call_setsockopt;

/* Makes sure that the file's kind is KIND_SOCKET, as one that was inherited or received is not. */
int socket_learn(struct file *file);
void socket_made(struct file *file, int type);

/* From SO_RCVTIMEO or SO_SNDTIMEO. */
uint64_t socket_deadline(const struct file *file, enum direction direction);

/* A wait's status as a socket with that deadline reports it. */
long socket_status(long status, uint64_t deadline_ns);

/* Checks an address in shared memory, and stores what the program has room for. */
int socket_store_address(const void *shared, size_t bytes, uint64_t to, uint64_t length_at);

/* receive.c and send.c */
handler call_recvfrom, call_recvmsg, call_recvmmsg, call_sendto, call_sendmsg, call_sendmmsg;

/* poll.c */
handler call_ppoll, call_pselect6;

/* The enclave itself has something for a reader, of which Linux no longer knows. */
bool file_has_news(const struct file *file);

/* Reads a struct timespec, or takes none for ever. */
int poll_deadline(uint64_t timeout_at, uint64_t *deadline_ns);

/* Sets the timeout for Linux's side of a poll, as an argument of the operation. */
void poll_point_at_timeout(struct request *request, struct bh_io_op *op, unsigned argument,
                           uint64_t deadline_ns);

/* Waits for a poll's request, or until `has_news`, which may be NULL. Returns 0 or an error, and
 * either way the request is then answered or cancelled. */
int poll_wait(struct request *request, uint64_t deadline_ns, bool (*has_news)(void *), void *of);

/* epoll.c */
handler call_epoll_create1, call_epoll_ctl, call_epoll_pwait;
bool epoll_has_news(const struct file *epoll);

/* Ends the watches on a file, or of it, that has lost its last descriptor. */
void epoll_forget(const struct file *file);
