#include "lib/posix/files/table.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/files.h"

#define TMPFS_MAGIC 0x01021994
#define RAMFS_MAGIC 0x858458f6

struct table {
    uint16_t numbers[DESCRIPTORS]; /* of files, plus one */
    bool closes_on_exec[DESCRIPTORS];
    unsigned used;
    struct file *folder;
};

static struct file files[BH_PROXY_DESCRIPTORS];
static struct table own;

static struct table *table(void)
{
    struct table *child = *posix_child_slot();
    return child ? child : &own;
}

int file_number(const struct file *file)
{
    return (int)(file - files);
}

struct file *file_by_number(int number)
{
    return &files[number];
}

struct file *file_adopt(long number)
{
    if (number < 0 || number >= BH_PROXY_DESCRIPTORS || files[number].holders) {
        report_lie("a descriptor");
        return NULL;
    }
    files[number] = (struct file){.holders = 1};
    return &files[number];
}

struct file *file_hold(struct file *file)
{
    file->holders++;
    return file;
}

void file_release(struct file *file)
{
    if (!file || --file->holders)
        return;
    behind_forget(file);
    request_close_unattended(file_number(file));
}

static bool is_memory_device(const struct linux_stat *status)
{
    uint64_t device = status->special;
    return S_ISCHR(status->mode) &&
           (device == makedev(1, 3) || device == makedev(1, 5) || device == makedev(1, 7));
}

/* The files of /proc, /sys and their kin act on each call, and take up no blocks. */
static bool is_stored(struct file *file, const struct linux_stat *status)
{
    struct linux_statfs system;
    if (!S_ISREG(status->mode) || status->blocks > 0)
        return S_ISREG(status->mode);
    return ask_struct(file, SYS_fstatfs, &system, sizeof system, check_statfs) == 0 &&
           (system.counts[0] > 0 || system.type == TMPFS_MAGIC || system.type == RAMFS_MAGIC);
}

int file_learn(struct file *file)
{
    if (file->kind != KIND_UNKNOWN)
        return 0;
    struct linux_stat status;
    long flags = ask_status(file, &status);
    if (flags == 0)
        flags = ask(file, SYS_fcntl, BH_IO_NUMBER, F_GETFL, 0);
    bool may_buffer = flags >= 0 && !(flags & (O_DSYNC | O_DIRECT)) &&
                      (is_memory_device(&status) || is_stored(file, &status));
    if (flags < 0 || file->kind != KIND_UNKNOWN)
        return flags < 0 ? (int)flags : 0;
    file->kind = S_ISREG(status.mode) || S_ISBLK(status.mode) ? KIND_REGULAR
                 : is_memory_device(&status)                  ? KIND_DEVICE
                                                              : KIND_STREAM;
    file->device = status.device;
    file->inode = status.inode;
    file->may_buffer = may_buffer;
    return 0;
}

static bool is_idle(void *is_busy)
{
    return !*(bool *)is_busy;
}

int file_take_turn(struct file *file, enum direction direction, uint64_t deadline_ns)
{
    bool *is_busy = &file->is_busy[direction];
    int status = file_never_blocks(file) ? wait_quick(is_idle, is_busy)
                                         : posix_wait(is_idle, is_busy, deadline_ns, WAIT_SIGNALS);
    if (status == 0)
        *is_busy = true;
    return status;
}

struct file *table_find(int descriptor)
{
    unsigned number = (unsigned)descriptor < DESCRIPTORS ? table()->numbers[descriptor] : 0;
    return number ? &files[number - 1] : NULL;
}

bool table_has_room(unsigned count)
{
    return table()->used + count <= DESCRIPTORS;
}

void table_put(int descriptor, struct file *file, bool closes_on_exec)
{
    struct table *current = table();
    current->numbers[descriptor] = (uint16_t)(file_number(file_hold(file)) + 1);
    current->closes_on_exec[descriptor] = closes_on_exec;
    current->used++;
    file->descriptors++;
}

int table_add(struct file *file, unsigned least, bool closes_on_exec)
{
    const struct table *current = table();
    for (unsigned descriptor = least; descriptor < DESCRIPTORS; descriptor++)
        if (!current->numbers[descriptor]) {
            table_put((int)descriptor, file, closes_on_exec);
            return (int)descriptor;
        }
    return -EMFILE;
}

int table_adopt(long number, enum file_kind kind, bool closes_on_exec)
{
    if (number < 0)
        return (int)number;
    struct file *file = file_adopt(number);
    if (!file)
        return -EIO;
    file->kind = kind;
    int descriptor = table_add(file, 0, closes_on_exec);
    file_release(file);
    return descriptor;
}

struct file *table_take(int descriptor)
{
    struct file *file = table_find(descriptor);
    if (file) {
        table()->numbers[descriptor] = 0;
        table()->used--;
        file->descriptors--;
    }
    return file;
}

bool *table_closes_on_exec(int descriptor)
{
    return &table()->closes_on_exec[descriptor];
}

struct file **table_folder(void)
{
    return &table()->folder;
}

int file_close(struct file *file)
{
    if (!file->descriptors) {
        epoll_forget(file);
        transfer_forget(file);
    }
    if (file->holders > 1) {
        file_release(file);
        return 0;
    }
    /* Linux may give the number to another thread before it has answered this one. */
    behind_forget(file);
    file->holders = 0;
    return request_close(file_number(file));
}

void files_start(const struct bh_proxy_process *process)
{
    for (int number = 0; number < DESCRIPTORS; number++)
        if (process->open_descriptors[number / 64] >> number % 64 & 1) {
            files[number].is_shared = true;
            table_put(number, &files[number], false);
        }
}

unsigned files_limit(void)
{
    return DESCRIPTORS;
}

int files_child_begin(void)
{
    files_flush();
    struct table *child = posix_pages(sizeof *child);
    if (!child)
        return -ENOMEM;
    *child = own;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        if (own.numbers[descriptor])
            file_hold(&files[own.numbers[descriptor] - 1])->descriptors++;
    *posix_child_slot() = child;
    return 0;
}

int files_child_describe(int linux_descriptors[], int capacity, int *folder)
{
    int count = 0;
    files_flush();
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
        struct file *file = table_find(descriptor);
        if (!file || *table_closes_on_exec(descriptor))
            continue;
        if (descriptor >= capacity)
            return -EMFILE;
        while (count < descriptor)
            linux_descriptors[count++] = -1;
        linux_descriptors[count++] = file_number(file);
        file->is_shared = true;
    }
    *folder = table()->folder ? file_number(table()->folder) : -1;
    return count;
}

void files_child_end(void)
{
    struct table *child = *posix_child_slot();
    files_flush();
    for (int descriptor = 0; descriptor < DESCRIPTORS && child->used; descriptor++) {
        struct file *file = table_take(descriptor);
        if (file)
            file_close(file);
    }
    file_release(child->folder);
    *posix_child_slot() = NULL;
    posix_pages_free(child, sizeof *child);
}
