#include "kernel/core/upcall.h"

#include "kernel/core/guest.h"

enum { STACK_ALIGN = 16 };

static struct bh_trap_frame *frame_of(const struct thread *thread)
{
    return space_resolve(thread->task->space, (user_addr){thread->handler.frame}, BH_WRITE);
}

int upcall_register(struct thread *thread, uint64_t entry, user_addr frame)
{
    if (frame.value % STACK_ALIGN ||
        frame.value % PAGE_BYTES > PAGE_BYTES - sizeof(struct bh_trap_frame) ||
        !space_resolve(thread->task->space, frame, BH_WRITE))
        return BH_E_ADDRESS;
    thread->handler = (struct handler){.entry = entry, .frame = frame.value, .is_running = true};
    return BH_OK;
}

bool upcall_enter(struct thread *thread, uint64_t syndrome, uint64_t address)
{
    struct handler *handler = &thread->handler;
    guest_leave(thread->task);
    struct bh_trap_frame *frame = handler->entry && !handler->is_running ? frame_of(thread) : NULL;
    if (!frame)
        return false;
    arch_context_store(&thread->context, frame);
    frame->syndrome = syndrome;
    frame->address = address;
    handler->is_running = true;
    arch_context_init(&thread->context, handler->entry, handler->frame, handler->frame);
    return true;
}

static void take_interruption(struct thread *thread)
{
    if (!thread->interrupted)
        return;
    thread->interrupted = false;
    upcall_enter(thread, 0, 0);
}

bool upcall_resume(struct thread *thread)
{
    HOLD(&thread->task->lock);
    const struct bh_trap_frame *frame = frame_of(thread);
    if (!frame || thread->task->kind == TASK_GUEST)
        return false;
    if (thread->task->tenant &&
        !guest_enter(thread->task, __atomic_load_n(&frame->syndrome, __ATOMIC_RELAXED)))
        return false;
    arch_context_load(&thread->context, frame);
    thread->handler.is_running = false;
    take_interruption(thread);
    return true;
}

int upcall_interrupt(struct task *task, user_addr frame)
{
    /* At most BH_MAX_THREADS. */
    for (struct list *link = task->threads.next; link != &task->threads; link = link->next) {
        struct thread *thread = CONTAINER_OF(link, struct thread, sibling);
        if (frame.value && thread->handler.frame == frame.value) {
            thread_interrupt(thread);
            return BH_OK;
        }
    }
    return BH_E_NOT_FOUND;
}

void upcall_deliver(struct thread *thread)
{
    if (thread->handler.is_running)
        return;
    HOLD(&thread->task->lock);
    take_interruption(thread);
}
