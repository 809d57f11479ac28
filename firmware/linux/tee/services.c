// SPDX-License-Identifier: GPL-2.0
/* What a tenant may ask of Linux. Files are used only from a kernel thread, so that a client's
 * credentials, root, limits and umask count for nothing, and a client that is ending needs none. */
#include <linux/fs.h>
#include <linux/timekeeping.h>

#include "driver.h"

#define TA_FOLDER "/lib/bulkhead/ta/"

struct job {
    struct work_struct work;
    int (*run)(const struct job *job);
    int error;
    struct tenant *tenant;
    struct bh_tee_service *service;
    const u8 *uuid;
    u8 *key;
};

static void run_job(struct work_struct *work)
{
    struct job *job = container_of(work, struct job, work);
    job->error = job->run(job);
}

static int in_kernel_thread(struct job job)
{
    INIT_WORK_ONSTACK(&job.work, run_job);
    queue_work(system_unbound_wq, &job.work);
    flush_work(&job.work);
    destroy_work_on_stack(&job.work);
    return job.error;
}

static struct file *open_ta(const u8 uuid[BH_UUID_BYTES], u8 key[BH_KEY_BYTES])
{
    char path[sizeof(TA_FOLDER ".ta") + UUID_STRING_LEN];
    snprintf(path, sizeof(path), TA_FOLDER "%pUb.ta", uuid);
    struct file *file = open_regular(path, O_RDONLY);
    if (IS_ERR(file))
        return file;
    struct bh_ta_header header;
    loff_t at = 0;
    if (kernel_read(file, &header, sizeof(header), &at) == sizeof(header) &&
        header.magic == BH_TA_MAGIC && header.version == BH_TA_VERSION) {
        memcpy(key, header.key, BH_KEY_BYTES);
        return file;
    }
    pr_warn_ratelimited("%s is not a signed TA of version %d\n", path, BH_TA_VERSION);
    filp_close(file, NULL);
    return ERR_PTR(-ENOEXEC);
}

static int find_key(const struct job *job)
{
    struct file *file = open_ta(job->uuid, job->key);
    return IS_ERR(file) ? (int)PTR_ERR(file) : filp_close(file, NULL);
}

int ta_find_key(const u8 uuid[BH_UUID_BYTES], u8 key[BH_KEY_BYTES])
{
    return in_kernel_thread((struct job){.run = find_key, .uuid = uuid, .key = key});
}

/* Another developer's TA is none of this tenant's business. */
static int read_ta(const struct tenant *tenant, struct bh_tee_service *service, void *data)
{
    u8 uuid[BH_UUID_BYTES], key[BH_KEY_BYTES];
    if (strlen(service->name) != 2 * sizeof(uuid) || hex2bin(uuid, service->name, sizeof(uuid)))
        return -EINVAL;
    struct file *file = open_ta(uuid, key);
    if (IS_ERR(file))
        return (int)PTR_ERR(file);
    int error =
        memcmp(key, tenant->donation.key, sizeof(key)) ? -ENOENT : read_part(file, service, data);
    filp_close(file, NULL);
    return error;
}

static int use_files(const struct job *job)
{
    void *data = (u8 *)job->tenant->mailbox + BH_TEE_SERVICE_PAGE * PAGE_SIZE;
    return job->service->kind == BH_TEE_READ_TA ? read_ta(job->tenant, job->service, data)
                                                : storage_serve(job->tenant, job->service, data);
}

static bool is_well_formed(const struct bh_tee_service *service)
{
    size_t length = strnlen(service->name, sizeof(service->name));
    bool needs_name = service->kind != BH_TEE_DRAFT && service->kind != BH_TEE_NEXT;
    return length < sizeof(service->name) && (length || !needs_name) &&
           strspn(service->name, "0123456789abcdef") == length &&
           service->bytes <= BH_TEE_SERVICE_BYTES;
}

void service_run(struct tenant *tenant, struct bh_tee_service *service)
{
    service->status = 0;
    if (service->kind == BH_TEE_TIME)
        service->total = ktime_get_real_ns();
    else if (!is_well_formed(service))
        service->status = -EINVAL;
    else
        service->status =
            in_kernel_thread((struct job){.run = use_files, .tenant = tenant, .service = service});
}

static int drop_draft(const struct job *job)
{
    storage_drop_draft(job->tenant);
    return 0;
}

void services_end(struct tenant *tenant)
{
    if (tenant->has_draft)
        in_kernel_thread((struct job){.run = drop_draft, .tenant = tenant});
}
