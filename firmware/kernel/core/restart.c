#include "kernel/core/restart.h"

#include "kernel/core/channel.h"
#include "kernel/core/directory.h"
#include "kernel/core/portal.h"
#include "kernel/core/share.h"
#include "kernel/core/tenant.h"
#include "kernel/core/topic.h"
#include "kernel/core/trace.h"

static uint32_t restarts;

static struct progress {
    uint32_t topic, handle, portal_step, part;
    uint64_t copied_bytes;
} progress;

void restarts_init(void)
{
    restarts = 0;
}

bool restart_begin(struct task *linux_task)
{
    if (restarts == rules->linux_restarts)
        return false;
    restarts++;
    progress = (struct progress){0};
    thread_hand_to_kernel(linux_task->thread, THREAD_RESTARTING);
    return true;
}

static void copy_page(void)
{
    const struct bh_linux_part *part = &rules->linux_parts[progress.part];
    uint64_t bytes = min(PAGE_BYTES, part->bytes - progress.copied_bytes);
    void *page = linux_memory(part->address + progress.copied_bytes, PAGE_BYTES);
    ASSERT(page);
    memcpy(page, (const uint8_t *)rules + part->offset + progress.copied_bytes, bytes);
    arch_publish_code(page);
    progress.copied_bytes += bytes;
    if (progress.copied_bytes == part->bytes) {
        progress.part++;
        progress.copied_bytes = 0;
    }
}

/* A loader of Linux's outranks this thread, so it has ended by now and holds no share. */
void restart_step(struct task *linux_task)
{
    if (progress.topic < rules->topic_count) {
        struct port *port = directory_linux_port(progress.topic++);
        if (port)
            topic_detach(port);
    } else if (progress.handle < BH_MAX_HANDLES) {
        handle_close(linux_task, progress.handle++);
    } else if (portals_revoke_step(progress.portal_step)) {
        progress.portal_step++;
    } else if (tenants_unload_step() || shares_forget_one()) {
        return;
    } else if (progress.part < BH_LINUX_PARTS) {
        copy_page();
    } else {
        trace(linux_task->partition, BH_PROGRAM_LINUX, BH_EVENT_START, linux_task->partition->id, 0,
              0);
        channels_vacate();
        arch_boot_linux();
        thread_start(linux_task->thread);
    }
}
