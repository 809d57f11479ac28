/* The user and the groups, which are the proxy's. */
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

enum { MOST_GROUPS = 1 << 16, MOST_GROUPS_LISTED = 1 << 10 };

long call_getgroups(const struct call *call)
{
    int room = (int)call->a[0];
    if (room < 0)
        return -EINVAL;
    size_t count = least((size_t)room, MOST_GROUPS_LISTED), bytes = count * sizeof(uint32_t);
    struct request *request;
    long result = request_for_data(&request, bytes, bytes, 0);
    if (result < 0)
        return result;
    struct bh_io_op op = BH_IO_CALL(SYS_getgroups, BH_IO_COUNT, count ?: MOST_GROUPS, count);
    if (count)
        bh_io_point(&op, 1, request->data, bytes);
    result = request_run(request, &op, NULL, QUICK);
    if (result > 0 && count)
        result = user_write(call->a[1], request->data, (size_t)result * sizeof(uint32_t)) ?: result;
    request_drop(request);
    return result;
}

/* Linux would change one of the proxy's threads, and leave the others and the ring their rights.
 * So only a call that changes nothing succeeds, which is how many programs begin. */
long call_set_id(const struct call *call)
{
    long number = call->number;
    bool is_user = number == SYS_setuid || number == SYS_setreuid || number == SYS_setresuid;
    unsigned count = number == SYS_setuid || number == SYS_setgid       ? 1
                     : number == SYS_setreuid || number == SYS_setregid ? 2
                                                                        : 3;
    const long asked[] = {is_user ? SYS_getuid : SYS_getgid, is_user ? SYS_geteuid : SYS_getegid};
    bool is_same = number != SYS_setgroups;
    for (unsigned i = 0; i < 2 && is_same; i++) {
        long present = forward(asked[i], plain_shape(asked[i]), call->a);
        if (present < 0)
            return present;
        for (unsigned k = 0; k < count; k++)
            is_same &= (uint32_t)call->a[k] == present || (count > 1 && (int)call->a[k] == -1);
    }
    if (!is_same)
        posix_unsupported("changing the user or the groups");
    return is_same ? 0 : -EPERM;
}
