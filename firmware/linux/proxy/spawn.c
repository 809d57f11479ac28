/* A child of the proxy, with the descriptors and signals that the enclave chose. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/image.h"
#include "proxy.h"

enum { CHILD_STACK_BYTES = 16 << 10, PREFIX_WORDS = 2 };

/* The child shares the proxy's memory until it has called execve. */
struct plan {
    const struct bh_proxy_child *child;
    const struct bh_proxy_move *moves;
    char *path, **arguments, **variables; /* with room for PREFIX_WORDS before the arguments */
    int error;
};

/* By way of spare numbers, as one move's source may be another's destination. */
static int move_descriptors(const struct plan *plan)
{
    struct rlimit limit;
    int count = (int)plan->child->move_count;
    if (lift_descriptor_limit(&limit) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        errno = EBADF;
        if (plan->moves[i].from >= PORTAL || plan->moves[i].to >= PORTAL ||
            dup3(plan->moves[i].from, FIRST_SPARE + i, O_CLOEXEC) < 0)
            return -1;
    }
    syscall(SYS_close_range, 0, FIRST_SPARE - 1, 0);
    for (int i = 0; i < count; i++)
        if (dup2(FIRST_SPARE + i, plan->moves[i].to) < 0)
            return -1;
    return (int)syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
}

static void set_signals(const struct bh_proxy_child *child)
{
    for (int signal = 1; signal <= BH_PROXY_SIGNALS; signal++) {
        struct {
            void (*handler)(int);
            uint64_t rest[3];
        } action = {.handler = child->ignored_signals >> (signal - 1) & 1 ? SIG_IGN : SIG_DFL};
        syscall(SYS_rt_sigaction, signal, &action, NULL, sizeof(uint64_t));
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &child->blocked_signals, NULL, sizeof(uint64_t));
}

static bool is_image(const char *path)
{
    uint32_t magic = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return file >= 0 && pread(file, &magic, sizeof magic, 0) > 0 && magic == BH_IMAGE_MAGIC;
}

static void execute(const struct plan *plan)
{
    execve(plan->path, plan->arguments, plan->variables);
    int error = errno;
    if ((error == ENOEXEC || error == EACCES) && is_image(plan->path)) {
        char **words = plan->arguments - PREFIX_WORDS - !plan->arguments[0];
        words[0] = "bulkhead-proxy";
        words[1] = "run";
        words[2] = plan->path;
        execve("/proc/self/exe", words, plan->variables);
        return;
    }
    errno = error;
}

static int become_child(void *argument)
{
    struct plan *plan = argument;
    const struct bh_proxy_child *child = plan->child;
    if ((!(child->flags & BH_PROXY_NEW_SESSION) || setsid() >= 0) &&
        (!(child->flags & BH_PROXY_SET_GROUP) || setpgid(0, child->group) == 0) &&
        (child->folder < 0 || fchdir(child->folder) == 0) && move_descriptors(plan) == 0) {
        set_signals(child);
        execute(plan);
    }
    plan->error = errno;
    _exit(STATUS_NOT_FOUND);
}

/* False if the text ends first. */
static bool split(char **text, const char *end, char **words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        char *zero = memchr(*text, 0, (size_t)(end - *text));
        if (!zero)
            return false;
        words[i] = *text;
        *text = zero + 1;
    }
    return true;
}

static int64_t start(struct plan *plan)
{
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    int pid = clone(become_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    if (pid < 0)
        return -errno;
    if (!plan->error)
        return pid;
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
    }
    return -plan->error;
}

int64_t spawn_child(const struct bh_proxy_child *child, char *text, size_t bytes,
                    const struct bh_proxy_move moves[])
{
    size_t count = (size_t)child->argument_count + child->variable_count;
    if (count > bytes || child->move_count > BH_PROXY_DESCRIPTORS)
        return -EINVAL;
    char **words = calloc(PREFIX_WORDS + 1 + count + 2, sizeof *words);
    if (!words)
        return -ENOMEM;
    struct plan plan = {.child = child, .moves = moves, .arguments = words + PREFIX_WORDS + 1};
    plan.variables = plan.arguments + child->argument_count + 1;
    const char *end = text + bytes;
    bool is_whole = split(&text, end, &plan.path, 1) &&
                    split(&text, end, plan.arguments, child->argument_count) &&
                    split(&text, end, plan.variables, child->variable_count);
    int64_t result = is_whole ? start(&plan) : -EINVAL;
    free(words);
    return result;
}
