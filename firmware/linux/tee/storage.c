// SPDX-License-Identifier: GPL-2.0
/* A tenant's files, in the folder that its key names. A name is only hexadecimal digits, so it can
 * neither leave that folder nor be the draft's. The files hold at most `storage_kib`, and so does
 * the draft. */
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/slab.h>

#include "driver.h"

#define FOLDERS "/var/lib/bulkhead/tenants/"
#define DRAFT "draft"

struct full_name {
    char text[sizeof(FOLDERS "/") + 2UL * BH_KEY_BYTES + BH_TEE_FILE_NAME_BYTES];
};

struct listing {
    struct dir_context context;
    const char *after;
    char (*names)[BH_TEE_FILE_NAME_BYTES];
    unsigned int count, room;
    bool has_moved;
};

static const char *name_in_full(struct full_name *full, const struct tenant *tenant,
                                const char *name)
{
    snprintf(full->text, sizeof(full->text), FOLDERS "%*phN/%s", BH_KEY_BYTES, tenant->donation.key,
             name);
    return full->text;
}

static struct file *open_folder(const struct tenant *tenant)
{
    struct full_name full;
    return filp_open(name_in_full(&full, tenant, ""), O_RDONLY | O_DIRECTORY, 0);
}

struct file *open_regular(const char *path, int flags)
{
    struct file *file = filp_open(path, flags | O_NONBLOCK | O_LARGEFILE, 0600);
    if (IS_ERR(file) || S_ISREG(file_inode(file)->i_mode))
        return file;
    filp_close(file, NULL);
    return ERR_PTR(-ENOEXEC);
}

int read_part(struct file *file, struct bh_tee_service *service, void *data)
{
    loff_t at = service->offset;
    ssize_t bytes = kernel_read(file, data, service->bytes, &at);
    if (bytes < 0)
        return (int)bytes;
    service->bytes = bytes;
    service->total = i_size_read(file_inode(file));
    return 0;
}

static int read_file(const struct tenant *tenant, struct bh_tee_service *service, void *data)
{
    struct full_name full;
    struct file *file =
        open_regular(name_in_full(&full, tenant, service->name), O_RDONLY | O_NOFOLLOW);
    if (IS_ERR(file))
        return (int)PTR_ERR(file);
    int error = read_part(file, service, data);
    filp_close(file, NULL);
    return error;
}

static int make_folder(const char *path, umode_t mode)
{
    struct path parent;
    struct dentry *entry = kern_path_create(AT_FDCWD, path, &parent, LOOKUP_DIRECTORY);
    if (IS_ERR(entry))
        return PTR_ERR(entry) == -EEXIST ? 0 : (int)PTR_ERR(entry);
    int error = vfs_mkdir(mnt_idmap(parent.mnt), d_inode(parent.dentry), entry, mode);
    done_path_create(&parent, entry);
    return error;
}

static int make_folders(char *path)
{
    int error = 0;
    for (char *end = strchr(path + 1, '/'); end && !error; end = strchr(end + 1, '/')) {
        *end = '\0';
        error = make_folder(path, end - path < strlen(FOLDERS) ? 0755 : 0700);
        *end = '/';
    }
    return error;
}

static u64 most_pages(void)
{
    return READ_ONCE(storage_kib) / (PAGE_SIZE >> 10);
}

static int write_draft(struct tenant *tenant, const struct bh_tee_service *service,
                       const void *data)
{
    if (service->offset && !tenant->has_draft)
        return -EINVAL;
    if ((u64)service->offset + service->bytes > most_pages() * PAGE_SIZE)
        return -ENOSPC;
    struct full_name full;
    int flags = O_WRONLY | O_NOFOLLOW | (service->offset ? 0 : O_CREAT | O_TRUNC);
    struct file *file = open_regular(name_in_full(&full, tenant, DRAFT), flags);
    if (file == ERR_PTR(-ENOENT)) {
        int error = make_folders(full.text);
        file = error ? ERR_PTR(error) : open_regular(full.text, flags);
    }
    if (IS_ERR(file))
        return (int)PTR_ERR(file);
    tenant->has_draft = true;
    loff_t at = service->offset;
    ssize_t bytes = at > i_size_read(file_inode(file))
                        ? -EINVAL
                        : kernel_write(file, data, service->bytes, &at);
    filp_close(file, NULL);
    return bytes < 0 ? (int)bytes : bytes == service->bytes ? 0 : -ENOSPC;
}

static bool copy_if_stored(char to[BH_TEE_FILE_NAME_BYTES], const char *name, int length)
{
    if (length >= BH_TEE_FILE_NAME_BYTES)
        return false;
    memcpy_and_pad(to, BH_TEE_FILE_NAME_BYTES, name, length, 0);
    return strspn(to, "0123456789abcdef") == length;
}

/* With `after`, it keeps only the first in order beyond that. Otherwise it gathers all that fit. */
static bool note_name(struct dir_context *context, const char *name, int length, loff_t offset,
                      u64 inode, unsigned int type)
{
    struct listing *listing = container_of(context, struct listing, context);
    char found[BH_TEE_FILE_NAME_BYTES];
    if (!listing->after && listing->count == listing->room)
        return false;
    listing->has_moved = true;
    if (!copy_if_stored(found, name, length))
        return true;
    if (!listing->after) {
        memcpy(listing->names[listing->count++], found, sizeof(found));
    } else if (strcmp(found, listing->after) > 0 &&
               (!listing->count || strcmp(found, listing->names[0]) < 0)) {
        memcpy(listing->names[0], found, sizeof(found));
        listing->count = 1;
    }
    return true;
}

/* A file system may stop short of the end, but then goes on at the next call. */
static int list_more(struct file *folder, struct listing *listing)
{
    listing->context.actor = note_name;
    listing->has_moved = false;
    return iterate_dir(folder, &listing->context);
}

static int find_next(struct file *folder, struct bh_tee_service *service)
{
    char next[BH_TEE_FILE_NAME_BYTES];
    struct listing listing = {.after = service->name, .names = &next};
    int error;
    do
        error = list_more(folder, &listing);
    while (!error && listing.has_moved);
    if (!error && listing.count)
        memcpy(service->name, next, sizeof(next));
    return error ?: listing.count ? 0 : -ENOENT;
}

/* Even an empty file counts as a page, which bounds their number too. */
static long pages_of(struct file *folder, const char *name)
{
    struct dentry *entry = lookup_one_positive_unlocked(file_mnt_idmap(folder), name,
                                                        folder->f_path.dentry, (int)strlen(name));
    if (IS_ERR(entry))
        return PTR_ERR(entry);
    long pages = (long)DIV_ROUND_UP(i_size_read(d_inode(entry)), PAGE_SIZE);
    dput(entry);
    return max(pages, 1L);
}

/* Counted afresh each time, as the administrator may have added or removed files. */
static int check_room(struct file *folder, const char *replaced)
{
    char names[8][BH_TEE_FILE_NAME_BYTES];
    struct listing listing = {.names = names, .room = ARRAY_SIZE(names)};
    long pages = pages_of(folder, DRAFT);
    if (pages < 0)
        return (int)pages;
    do {
        listing.count = 0;
        int error = list_more(folder, &listing);
        if (error)
            return error;
        for (unsigned int index = 0; index < listing.count; index++)
            if (strcmp(names[index], replaced) != 0)
                pages += max(pages_of(folder, names[index]), 0L);
    } while (listing.has_moved);
    return pages > most_pages() ? -ENOSPC : 0;
}

static struct dentry *look_up(struct file *folder, const char *name)
{
    return lookup_one(file_mnt_idmap(folder), name, folder->f_path.dentry, (int)strlen(name));
}

static int rename_entry(struct file *folder, struct dentry *entry, const char *name)
{
    struct mnt_idmap *map = file_mnt_idmap(folder);
    struct dentry *target = look_up(folder, name);
    if (IS_ERR(target))
        return (int)PTR_ERR(target);
    int error = vfs_rename(&(struct renamedata){.old_mnt_idmap = map,
                                                .old_dir = file_inode(folder),
                                                .old_dentry = entry,
                                                .new_mnt_idmap = map,
                                                .new_dir = file_inode(folder),
                                                .new_dentry = target});
    dput(target);
    return error;
}

static int move_locked(struct file *folder, const char *name, const char *new_name)
{
    struct dentry *entry = look_up(folder, name);
    if (IS_ERR(entry))
        return (int)PTR_ERR(entry);
    int error = d_is_negative(entry) ? -ENOENT
                : new_name           ? rename_entry(folder, entry, new_name)
                           : vfs_unlink(file_mnt_idmap(folder), file_inode(folder), entry, NULL);
    dput(entry);
    return error;
}

/* With no new name, it removes the file. */
static int move(struct file *folder, const char *name, const char *new_name)
{
    int error = mnt_want_write_file(folder);
    if (error)
        return error;
    inode_lock_nested(file_inode(folder), I_MUTEX_PARENT);
    error = move_locked(folder, name, new_name);
    inode_unlock(file_inode(folder));
    mnt_drop_write_file(folder);
    return error ?: vfs_fsync(folder, 0);
}

static int commit(struct tenant *tenant, struct file *folder, const char *name)
{
    if (!tenant->has_draft)
        return -EINVAL;
    struct full_name full;
    struct file *draft = open_regular(name_in_full(&full, tenant, DRAFT), O_RDONLY | O_NOFOLLOW);
    if (IS_ERR(draft))
        return (int)PTR_ERR(draft);
    int error = check_room(folder, name) ?: vfs_fsync(draft, 0) ?: move(folder, DRAFT, name);
    filp_close(draft, NULL);
    tenant->has_draft = error;
    return error;
}

int storage_serve(struct tenant *tenant, struct bh_tee_service *service, void *data)
{
    if (service->kind == BH_TEE_READ)
        return read_file(tenant, service, data);
    if (service->kind == BH_TEE_DRAFT)
        return write_draft(tenant, service, data);
    if (service->kind < BH_TEE_COMMIT || service->kind > BH_TEE_NEXT)
        return -EINVAL;
    struct file *folder = open_folder(tenant);
    if (IS_ERR(folder))
        return (int)PTR_ERR(folder);
    int error = service->kind == BH_TEE_COMMIT   ? commit(tenant, folder, service->name)
                : service->kind == BH_TEE_REMOVE ? move(folder, service->name, NULL)
                                                 : find_next(folder, service);
    filp_close(folder, NULL);
    return error;
}

void storage_drop_draft(struct tenant *tenant)
{
    struct file *folder = open_folder(tenant);
    if (IS_ERR(folder))
        return;
    move(folder, DRAFT, NULL);
    filp_close(folder, NULL);
}
