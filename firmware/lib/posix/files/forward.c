#include "lib/posix/files/forward.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    MOST_SIZED_BYTES = 1 << 16, /* Linux's limit for attributes; a listing just comes in parts */
    ALIGNMENT = 16,
    NUMBER_ROOM = 16, /* by which a path may grow when it is given the proxy's descriptor */
};

/* No call has more than two strings, or two descriptors. */
struct parcel {
    uint64_t words[6];
    size_t bytes[6]; /* of what each argument points at, if it does */
    const char *strings[6];
    struct file *files[2];
    unsigned file_count, text_count;
    char texts[2][PATH_MAX + NUMBER_ROOM];
};

static const char *after(const char *text, const char *start)
{
    size_t bytes = strlen(start);
    return strncmp(text, start, bytes) ? NULL : text + bytes;
}

/* The descriptor that a path goes through, or -1. */
static int named_descriptor(const char *path, const char **rest)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    *rest = "";
    if (!after(path, "/dev/") && !after(path, "/proc/"))
        return -1;
    for (int descriptor = 0; descriptor < 3; descriptor++)
        if (!strcmp(path, standard[descriptor]))
            return descriptor;
    const char *digits = after(path, "/dev/fd/") ?: after(path, "/proc/self/fd/");
    size_t count = digits ? strspn(digits, "0123456789") : 0;
    if (!count || count > 9 || (digits[count] && digits[count] != '/'))
        return -1;
    int descriptor = 0;
    for (size_t i = 0; i < count; i++)
        descriptor = descriptor * 10 + digits[i] - '0';
    *rest = digits + count;
    return descriptor;
}

/* Returns the new length. */
static long renumber(char *path, long length)
{
    const char *rest;
    int descriptor = named_descriptor(path, &rest);
    if (descriptor < 0)
        return length;
    const struct file *file = table_find(descriptor);
    if (!file)
        return -ENOENT;
    if (file_number(file) == descriptor)
        return length;
    char start[32];
    size_t start_bytes =
        (size_t)snprintf(start, sizeof start, "/proc/self/fd/%d", file_number(file));
    size_t rest_bytes = strlen(rest);
    memmove(path + start_bytes, rest, rest_bytes + 1);
    memcpy(path, start, start_bytes);
    return (long)(start_bytes + rest_bytes);
}

static int gather_string(struct parcel *parcel, unsigned index, bool is_path)
{
    char *text = parcel->texts[parcel->text_count++];
    long length = user_string(text, parcel->words[index], PATH_MAX);
    if (length >= 0 && is_path)
        length = renumber(text, length);
    parcel->strings[index] = text;
    parcel->bytes[index] = (size_t)length + 1;
    return length < 0 ? (int)length : 0;
}

static int gather_file(struct parcel *parcel, unsigned index, bool is_folder)
{
    int descriptor = (int)parcel->words[index];
    bool is_current = is_folder && descriptor == AT_FDCWD;
    struct file *file = is_current ? *table_folder() : table_find(descriptor);
    if (file)
        parcel->files[parcel->file_count++] = file_hold(file);
    /* A bad folder is Linux's to refuse, as an absolute path does not look at it. */
    parcel->words[index] = (uint64_t)(file ? file_number(file) : is_current ? AT_FDCWD : -1);
    return file || is_folder ? 0 : -EBADF;
}

static int gather(struct parcel *parcel, struct argument argument, unsigned index)
{
    uint64_t *word = &parcel->words[index];
    switch (argument.kind) {
    case ARGUMENT_NONE:
        *word = 0;
        return 0;
    case ARGUMENT_INT:
        *word = (uint64_t)(int32_t)*word;
        return 0;
    case ARGUMENT_LONG:
        return 0;
    case ARGUMENT_FILE:
    case ARGUMENT_FOLDER:
        return gather_file(parcel, index, argument.kind == ARGUMENT_FOLDER);
    case ARGUMENT_PATH:
    case ARGUMENT_TEXT:
        return *word ? gather_string(parcel, index, argument.kind == ARGUMENT_PATH) : 0;
    case ARGUMENT_IN_SIZED:
    case ARGUMENT_OUT_SIZED:
        if (word[1] > MOST_SIZED_BYTES && argument.kind == ARGUMENT_IN_SIZED)
            return -E2BIG;
        word[1] = word[1] < MOST_SIZED_BYTES ? word[1] : MOST_SIZED_BYTES;
        parcel->bytes[index] = *word ? word[1] : 0;
        *word = word[1] ? *word : 0;
        return 0;
    default:
        parcel->bytes[index] = *word ? argument.bytes : 0;
        return 0;
    }
}

static int fill(const struct parcel *parcel, const struct shape *shape, struct request *request,
                struct bh_io_op *op)
{
    memcpy(op->arguments, parcel->words, sizeof parcel->words);
    for (unsigned i = 0; i < 6; i++) {
        unsigned kind = shape->arguments[i].kind;
        size_t bytes = parcel->bytes[i];
        if (kind == ARGUMENT_OUT_SIZED && parcel->words[i + 1]) {
            op->expect = BH_IO_COUNT;
            op->most = (int64_t)parcel->words[i + 1];
        }
        if (!bytes)
            continue;
        void *shared = bh_arena_push(&request->arena, bytes);
        bh_io_point(op, i, shared, bytes);
        if (parcel->strings[i])
            memcpy(shared, parcel->strings[i], bytes);
        else if (kind != ARGUMENT_OUT && kind != ARGUMENT_OUT_SIZED &&
                 user_read(shared, parcel->words[i], bytes) < 0)
            return -EFAULT;
    }
    return 0;
}

static int move_offset(uint64_t address, long bytes)
{
    uint64_t offset;
    int status = user_read(&offset, address, sizeof offset);
    if (status < 0)
        return status;
    offset += (uint64_t)bytes;
    return user_write(address, &offset, sizeof offset);
}

/* The program's memory is as private as the runtime's, so the copy is checked where it lands. */
static int deliver(uint64_t address, const void *shared, size_t bytes, check *is_true)
{
    int status = user_write(address, shared, bytes);
    if (status < 0 || !is_true || is_true((void *)address, bytes))
        return status;
    memset((void *)address, 0, bytes);
    return report_lie("what a call returned");
}

static long unpack(const struct parcel *parcel, const struct shape *shape,
                   const struct bh_io_op *op, long result)
{
    int status = 0;
    for (unsigned i = 0; i < 6 && status == 0; i++) {
        unsigned kind = shape->arguments[i].kind;
        const void *shared = (const void *)op->arguments[i];
        if (!parcel->bytes[i])
            continue;
        if (kind == ARGUMENT_OFFSET)
            status = move_offset(parcel->words[i], result);
        else if (kind == ARGUMENT_OUT || kind == ARGUMENT_IN_OUT)
            status = deliver(parcel->words[i], shared, parcel->bytes[i], shape->is_true);
        else if (kind == ARGUMENT_OUT_SIZED)
            status = deliver(parcel->words[i], shared, (size_t)result, shape->is_true);
    }
    return status < 0 ? status : result;
}

static long send_parcel(struct parcel *parcel, long number, const struct shape *shape,
                        const uint64_t arguments[6])
{
    long result = 0;
    size_t total_bytes = 0;
    memset(parcel, 0, offsetof(struct parcel, texts));
    memcpy(parcel->words, arguments, sizeof parcel->words);
    for (unsigned i = 0; i < 6 && result == 0; i++) {
        result = gather(parcel, shape->arguments[i], i);
        total_bytes += (parcel->bytes[i] + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    }
    struct request *request = NULL;
    if (result == 0)
        result = request_new(&request, total_bytes);
    if (result < 0) {
        file_release(parcel->files[0]);
        file_release(parcel->files[1]);
        return result;
    }
    memcpy(request->files, parcel->files, sizeof request->files);
    struct bh_io_op op = BH_IO_CALL(number, shape->expect, shape->most, 0);
    result = fill(parcel, shape, request, &op);
    if (result == 0)
        result = request_run(request, &op, NULL, shape->patience);
    if (result >= 0)
        result = unpack(parcel, shape, &op, result);
    request_drop(request);
    return result;
}

long forward(long number, const struct shape *shape, const uint64_t arguments[6])
{
    struct parcel parcel;
    return send_parcel(&parcel, number, shape, arguments);
}

/* Not through io_uring, whose open of a FIFO does not wait for the other end. */
long forward_open(const uint64_t arguments[6], bool *is_random)
{
    static const struct shape shape = {
        {FOLDER, PATH, INT, INT}, .expect = BH_IO_DESCRIPTOR, .patience = BLOCKING};
    struct parcel parcel;
    long result = send_parcel(&parcel, SYS_openat, &shape, arguments);
    const char *path = result >= 0 ? parcel.strings[1] : NULL;
    if (is_random)
        *is_random = path && (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random"));
    return result;
}
