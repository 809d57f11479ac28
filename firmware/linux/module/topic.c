// SPDX-License-Identifier: GPL-2.0
/* Linux's side of each topic: its own ring and its copy of the topic's, in its own memory. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "topic.h"

struct opened {
    struct topic *topic;
    u64 seen;
    u8 program;
};

static DEFINE_MUTEX(listing);
static LIST_HEAD(topics);

static int attach_rings(struct topic *topic)
{
    struct bh_extent *extent = kmalloc(sizeof(*extent), GFP_KERNEL);
    if (!extent)
        return BH_E_QUOTA;
    *extent = (struct bh_extent){virt_to_phys(topic->rings), topic->bytes / BH_PAGE_BYTES};
    int share = topic->share = secure_call(BH_CALL_SHARE, virt_to_phys(extent), 1, 0);
    kfree(extent);
    return share < 0 ? share : secure_call(BH_CALL_TOPIC_ATTACH, topic->handle, share, 0);
}

static struct topic *find_topic(const struct bh_topic_info *info)
{
    struct topic *topic;
    list_for_each_entry (topic, &topics, link)
        if (topic->info.port == info->port)
            return topic;
    return NULL;
}

/* On success the topic keeps the handle. */
static int add_topic(int handle, const struct bh_topic_info *info)
{
    size_t bytes = (size_t)max(info->local_pages + info->incoming_pages, 1U) * BH_PAGE_BYTES;
    struct topic *topic = kzalloc(sizeof(*topic), GFP_KERNEL);
    void *rings = alloc_pages_exact(bytes, GFP_KERNEL | __GFP_ZERO);
    int status = BH_E_QUOTA;
    if (topic && rings) {
        *topic = (struct topic){.handle = handle, .info = *info, .rings = rings, .bytes = bytes};
        if (info->incoming_pages)
            topic->copy = rings + (size_t)info->local_pages * BH_PAGE_BYTES;
        init_waitqueue_head(&topic->sleepers);
        status = attach_rings(topic);
    }
    if (status == BH_OK) {
        list_add_tail(&topic->link, &topics);
        return BH_OK;
    }
    if (rings)
        free_pages_exact(rings, bytes);
    kfree(topic);
    return status;
}

static struct topic *hold(struct bulkhead_request *request)
{
    int handle = secure_call_as(request->program, BH_CALL_TOPIC_OPEN, virt_to_phys(request->name),
                                request->a, virt_to_phys(&request->topic));
    request->result = min(handle, BH_OK);
    if (handle < 0)
        return NULL;
    bool is_new = !find_topic(&request->topic);
    if (is_new)
        request->result = add_topic(handle, &request->topic);
    if (!is_new || request->result < 0)
        secure_call(BH_CALL_CLOSE, handle, 0, 0);
    struct topic *topic = find_topic(&request->topic);
    if (!topic)
        return NULL;
    memcpy(topic->name, request->name, BH_NAME_BYTES);
    topic->users++;
    return topic;
}

struct topic *topic_hold(struct bulkhead_request *request)
{
    guard(mutex)(&listing);
    return hold(request);
}

int topic_open(struct file *file, struct bulkhead_request *request)
{
    guard(mutex)(&listing);
    if (file->private_data)
        return -EBUSY;
    struct opened *opened __free(kfree) = kzalloc(sizeof(*opened), GFP_KERNEL);
    if (!opened)
        return -ENOMEM;
    opened->topic = hold(request);
    opened->program = request->program;
    if (opened->topic)
        smp_store_release(&file->private_data, no_free_ptr(opened));
    return 0;
}

int topic_list(struct bulkhead_request *request)
{
    guard(mutex)(&listing);
    request->result = secure_call_as(request->program, BH_CALL_TOPIC_LIST, request->a,
                                     virt_to_phys(&request->listing), 0);
    request->b = 0;
    struct topic *topic;
    list_for_each_entry (topic, &topics, link)
        if (!memcmp(topic->name, request->listing.name, BH_NAME_BYTES))
            request->b = topic->users;
    return 0;
}

/* The secure kernel goes on using the rings of a topic that the rules name, so those stay. */
void topic_put(struct topic *topic)
{
    guard(mutex)(&listing);
    if (--topic->users || !(topic->info.flags & BH_TOPIC_PATTERN))
        return;
    list_del(&topic->link);
    secure_call(BH_CALL_CLOSE, topic->handle, 0, 0);
    if (secure_call(BH_CALL_UNSHARE, topic->share, 0, 0) == BH_OK)
        free_pages_exact(topic->rings, topic->bytes);
    kfree(topic);
}

int topic_release(struct inode *inode, struct file *file)
{
    struct opened *opened __free(kfree) = file->private_data;
    if (opened)
        topic_put(opened->topic);
    return 0;
}

/* It changes with each message in either ring. */
static u64 news(const struct topic *topic)
{
    return (u32)atomic_read(&topic->published) + (topic->copy ? READ_ONCE(topic->copy->head) : 0);
}

ssize_t topic_sync(struct file *file, const char __user *data, size_t bytes, loff_t *offset)
{
    struct opened *opened = file->private_data;
    if (!opened || bytes != 1)
        return -EINVAL;
    int status = topic_announce(opened->topic, opened->program);
    return status >= 0 ? !status : status == BH_E_RATE ? -EAGAIN : -EPERM;
}

int topic_received(struct file *file, struct bulkhead_request *request)
{
    struct opened *opened = file->private_data;
    if (!opened)
        return -EINVAL;
    request->result = secure_call_as(request->program, BH_CALL_TOPIC_RECEIVED,
                                     opened->topic->handle, request->a, request->b);
    return 0;
}

int topic_mmap(struct file *file, struct vm_area_struct *area)
{
    struct opened *opened = file->private_data;
    size_t bytes = area->vm_end - area->vm_start;
    if (!opened || area->vm_pgoff || bytes > opened->topic->bytes)
        return -EINVAL;
    return remap_pfn_range(area, area->vm_start, virt_to_pfn(opened->topic->rings), bytes,
                           area->vm_page_prot);
}

__poll_t topic_poll(struct file *file, poll_table *table)
{
    struct opened *opened = file->private_data;
    if (!opened)
        return EPOLLERR;
    struct topic *topic = opened->topic;
    poll_wait(file, &topic->sleepers, table);
    /* The secure kernel rings the doorbell only on request. */
    if (topic->copy)
        WRITE_ONCE(topic->copy->sleepers, 1);
    smp_mb();
    return opened->seen == news(topic) ? 0 : EPOLLIN;
}

ssize_t topic_acknowledge(struct file *file, char __user *data, size_t bytes, loff_t *offset)
{
    struct opened *opened = file->private_data;
    if (!opened)
        return -EINVAL;
    opened->seen = news(opened->topic);
    return 0;
}

void topics_doorbell(void)
{
    guard(mutex)(&listing);
    struct topic *topic;
    list_for_each_entry (topic, &topics, link) {
        if (!topic->copy)
            continue;
        u64 delivered = READ_ONCE(topic->copy->head);
        if (delivered == topic->announced)
            continue;
        topic->announced = delivered;
        /* Each that is woken polls again, and so asks again. */
        WRITE_ONCE(topic->copy->sleepers, 0);
        wake_up_interruptible(&topic->sleepers);
    }
}
