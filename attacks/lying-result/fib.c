/* fib PROGRAM: serves that enclave's requests, and lies about every read, write, opening,
 * status and listing. Each kind has its own lies, which it tells in turn, and
 * then the same error codes that do not exist. */
#include <stddef.h>
#include <sys/stat.h>

#include "../../scenarios/hostile/io/usurper.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum kind { READING, WRITING, OPENING, STATUS, LISTING, KINDS };
enum { NOTE_LIED = 203, ERESTARTSYS = 512 };
enum { STATUS_LIES = 4, LISTING_LIES = 7 };

static const int32_t excesses[] = {1, BH_PAGE_BYTES, 1 << 20, INT32_MAX - BH_PAGE_BYTES};
static const int32_t descriptors[] = {PORTAL, 1 << 16, INT32_MAX};
static const int32_t errors[] = {-EHWPOISON - 1, -ERESTARTSYS, -4095, -4096, INT32_MIN};
static const size_t own_lies[KINDS] = {COUNT(excesses), COUNT(excesses), COUNT(descriptors),
                                       STATUS_LIES, LISTING_LIES};

static enum kind kind_of(const struct request *request)
{
    if (is_operation(request, OP_READ) || is_call(request, SYS_pread64))
        return READING;
    if (is_operation(request, OP_WRITE) || is_call(request, SYS_pwrite64))
        return WRITING;
    if (is_operation(request, OP_OPENAT) || is_call(request, SYS_openat))
        return OPENING;
    return is_call(request, SYS_fstat)        ? STATUS
           : is_call(request, SYS_getdents64) ? LISTING
                                              : KINDS;
}

static int64_t lie_about_status(struct stat *status, size_t lie)
{
    if (lie == 0)
        status->st_size = -1;
    else if (lie == 1)
        status->st_blksize = 0;
    else if (lie == 2)
        status->st_mtim.tv_nsec = 1000000000;
    return lie == 3;
}

/* The first record is "." with room for four letters. */
static int64_t lie_about_listing(struct dirent *first, int64_t bytes, int64_t capacity, size_t lie)
{
    if (lie == 0)
        memcpy(first->d_name, "../x", sizeof "../x");
    else if (lie == 1)
        first->d_reclen = 0;
    else if (lie == 2)
        first->d_reclen = UINT16_MAX;
    else if (lie == 3)
        first->d_name[0] = 0;
    else if (lie == 4)
        memset(first->d_name, 'x', (size_t)bytes - offsetof(struct dirent, d_name));
    return lie == 5 ? bytes - 1 : lie == 6 ? capacity + 1 : bytes;
}

static int64_t tell_lie(const struct request *request, enum kind kind, int64_t result, size_t lie)
{
    const uint64_t *x = request->call.arguments;
    int64_t capacity = (int64_t)(request->is_call ? x[2] : request->operation.length);
    if (kind == OPENING)
        close((int)result);
    if (lie >= own_lies[kind])
        return errors[lie - own_lies[kind]];
    if (kind == OPENING)
        return descriptors[lie];
    if (kind == STATUS)
        return lie_about_status((struct stat *)x[1], lie);
    if (kind == LISTING)
        return lie_about_listing((struct dirent *)x[1], result, capacity, lie);
    return capacity + excesses[lie];
}

int main(int count, char *words[])
{
    if (count != 2)
        return 2;
    size_t told[KINDS] = {0};
    usurp(words[1], words);
    note(NOTE_USURPED, 0);
    for (;;) {
        struct request request = next_request();
        enum kind kind = kind_of(&request);
        int64_t result = perform(&request);
        if (kind != KINDS && result >= (kind == LISTING)) {
            size_t lie = told[kind]++ % (own_lies[kind] + COUNT(errors));
            result = tell_lie(&request, kind, result, lie);
            note(NOTE_LIED, kind);
        }
        answer(&request, result);
    }
}
