#include "lib/posix/spawn.h"

#include <string.h>
#include <sys/syscall.h>

#include "lib/posix/calls.h"
#include "lib/posix/children.h"
#include "lib/posix/files/files.h"
#include "lib/posix/files/request.h"
#include "lib/posix/wait.h"

enum { MOST_STRINGS = 1 << 15, LONGEST_STRING_BYTES = 128 << 10, MOST_TEXT_BYTES = 1 << 20 };

struct child {
    struct context parent;
    stack_t parent_signal_stack;
    int id;
    struct actions actions;
    struct bh_proxy_child request;
    int descriptors[BH_PROXY_DESCRIPTORS];
    struct bh_proxy_move moves[BH_PROXY_DESCRIPTORS];
};

/* The path, the arguments and the environment, in the runtime's own memory. */
struct words {
    char **list; /* the path, and two lists ended by NULL. Without it they are only measured */
    char *text;
    size_t count, bytes, most_count, most_bytes;
};

void **posix_child_slot(void)
{
    return &this_thread()->child_files;
}

int child_id(const struct thread *self)
{
    return self->child->id;
}

struct actions *child_actions(const struct thread *self)
{
    return &self->child->actions;
}

uint64_t *child_blocked(const struct thread *self)
{
    return &self->child->request.blocked_signals;
}

long child_begin(struct thread *self, uint64_t stack)
{
    struct child *child = posix_pages(sizeof *child);
    long status = child ? files_child_begin() : -ENOMEM;
    if (!status && !children_reserve()) {
        files_child_end();
        status = -EAGAIN;
    }
    if (status < 0) {
        if (child)
            posix_pages_free(child, sizeof *child);
        return status;
    }
    child->parent = self->context;
    child->parent_signal_stack = self->signal_stack;
    child->id = new_id();
    child->actions = program_actions;
    child->request.blocked_signals = self->blocked;
    self->child = child;
    if (stack)
        self->context.frame.sp = stack;
    return 0;
}

static void be_the_parent(struct thread *self)
{
    files_child_end();
    self->context = self->child->parent;
    self->signal_stack = self->child->parent_signal_stack;
    posix_pages_free(self->child, sizeof *self->child);
    self->child = NULL;
}

long child_exit(struct thread *self, int status, int signal)
{
    int id = self->child->id;
    files_flush();
    be_the_parent(self);
    children_add_ended(id, signal ? signal : status << 8);
    return id;
}

bool child_call(struct thread *self, uint64_t number, const uint64_t *a, long *result)
{
    struct child *child = self->child;
    switch (number) {
    case SYS_setsid:
        child->request.flags |= BH_PROXY_NEW_SESSION;
        *result = child->id;
        return true;
    case SYS_setpgid:
        if ((int)a[0] && (int)a[0] != child->id)
            return false;
        child->request.flags |= BH_PROXY_SET_GROUP;
        child->request.group = (int)a[1] == child->id ? 0 : (int)a[1];
        *result = 0;
        return true;
    case SYS_clone:
    case SYS_umask:
    case SYS_chroot:
    case SYS_setpriority:
    case SYS_setrlimit:
    case SYS_setitimer:
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
        log_unsupported_call(number, " before a child's execve");
        *result = -ENOSYS;
        return true;
    default:
        return false;
    }
}

/* Another thread may have changed the strings since they were measured. */
static long add_word(struct words *words, uint64_t address)
{
    if (words->count == words->most_count)
        return -E2BIG;
    if (words->list)
        words->list[words->count] = address ? words->text + words->bytes : NULL;
    words->count++;
    for (size_t done = 0; address && done < LONGEST_STRING_BYTES;) {
        char piece[256], *to = words->list ? words->text + words->bytes : piece;
        size_t room = words->most_bytes - words->bytes;
        if (!room)
            break;
        room = room < sizeof piece ? room : sizeof piece;
        long length = user_string(to, address + done, room);
        if (length < 0 && length != -ENAMETOOLONG)
            return length;
        words->bytes += length < 0 ? room : (size_t)length + 1;
        if (length >= 0)
            return 0;
        done += room;
    }
    return address ? -E2BIG : 0;
}

static long add_list(struct words *words, uint64_t list)
{
    for (uint64_t address = 0;; list += sizeof address) {
        long status = list ? user_read(&address, list, sizeof address) : 0;
        if (!status)
            status = add_word(words, address);
        if (status < 0 || !address)
            return status;
    }
}

/* Returns where the environment begins in the list. */
static long add_all(struct words *words, const uint64_t *a)
{
    long status = a[0] ? add_word(words, a[0]) : -EFAULT;
    if (!status)
        status = add_list(words, a[1]);
    long environment = (long)words->count;
    if (!status)
        status = add_list(words, a[2]);
    return status < 0 ? status : environment;
}

static long start(struct thread *self, char **list, long environment)
{
    struct child *child = self->child;
    struct bh_proxy_child *request = &child->request;
    /* That would be the proxy. BusyBox tries it, and then looks along PATH. */
    if (strcmp(list[0], "/proc/self/exe") == 0) {
        posix_unsupported("execve of /proc/self/exe");
        return -ENOENT;
    }
    int count = files_child_describe(child->descriptors, BH_PROXY_DESCRIPTORS, &request->folder);
    if (count < 0)
        return count;
    request->ignored_signals = child->actions.ignored;
    request->move_count = 0;
    for (int to = 0; to < count; to++)
        if (child->descriptors[to] >= 0)
            child->moves[request->move_count++] =
                (struct bh_proxy_move){child->descriptors[to], to};

    uint64_t deadline_ns = sleep_on_linux(self);
    long id =
        bh_io_spawn(list[0], list + 1, list + environment, request, child->moves, deadline_ns);
    wake_up(self);
    if (id < 0)
        return checked_result(id);
    return children_add_started(id) ? id : report_lie("a child's pid");
}

CALL(execve)
{
    struct thread *self = this_thread();
    if (!self->child) {
        posix_unsupported("execve, but for the child of vfork or posix_spawn");
        return -ENOSYS;
    }
    struct words sizes = {.most_count = MOST_STRINGS, .most_bytes = MOST_TEXT_BYTES};
    long result = add_all(&sizes, a);
    size_t bytes = sizes.count * sizeof(char *) + sizes.bytes;
    char **list = result < 0 ? NULL : posix_pages(bytes);
    if (!list)
        return result < 0 ? result : -ENOMEM;
    struct words words = {list, (char *)(list + sizes.count), 0, 0, sizes.count, sizes.bytes};
    result = add_all(&words, a);
    if (result >= 0)
        result = start(self, list, result);
    posix_pages_free(list, bytes);
    if (result >= 0)
        be_the_parent(self);
    return result;
}
