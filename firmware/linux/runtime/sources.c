/* Topics and serial devices for a Linux process. A handle is a file descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

int backend_topic_open(struct bh_topic *topic, const char *name)
{
    struct bulkhead_request request = {.a = topic->role};
    if (!pad_name(request.name, name))
        return BH_E_INVALID;
    int descriptor = topic->source.handle = module_open();
    int status = module_request(descriptor, BULKHEAD_OPEN_TOPIC, &request);
    topic->info = request.topic;
    if (status == BH_OK && topic_memory_bytes(topic)) {
        topic->memory = mmap(NULL, topic_memory_bytes(topic), PROT_READ | PROT_WRITE, MAP_SHARED,
                             descriptor, 0);
        status = topic->memory == MAP_FAILED ? BH_E_QUOTA : BH_OK;
    }
    if (status < 0)
        close(descriptor);
    return status;
}

void backend_topic_close(struct bh_topic *topic)
{
    munmap(topic->memory, topic_memory_bytes(topic));
    close(topic->source.handle);
}

int next_listed_topic(uint32_t *place, struct listed_topic *topic)
{
    struct bulkhead_request request;
    int status;
    do {
        request = (struct bulkhead_request){.a = (*place)++};
        status = module_request(-1, BULKHEAD_LIST, &request);
    } while (status == BH_E_EMPTY);
    *topic = (struct listed_topic){request.listing, (uint32_t)request.b};
    return status;
}

int backend_topic_sync(const struct bh_topic *topic)
{
    /* Not musl's write, at which a thread could be cancelled. */
    long done = syscall(SYS_write, topic->source.handle, "", 1);
    return done >= 0         ? !done
           : errno == EAGAIN ? BH_E_RATE
           : errno == EPERM  ? BH_E_DENIED
                             : BH_E_INVALID;
}

void backend_topic_received(const struct bh_topic *topic, const struct bh_envelope *envelope)
{
    module_request(topic->source.handle, BULKHEAD_RECEIVED,
                   &(struct bulkhead_request){.a = envelope->sent_ticks, .b = envelope->sender});
}

int bh_device_open(struct bh_device *device, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/dev/serial/%s", name);
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    device->source = (struct bh_source){.handle = descriptor};
    return descriptor < 0 ? BH_E_DENIED : BH_OK;
}

static int bytes_moved(ssize_t result)
{
    return result >= 0 ? (int)result : errno == EAGAIN ? 0 : BH_E_INVALID;
}

int bh_device_read(struct bh_device *device, void *data, size_t capacity)
{
    return bytes_moved(read(device->source.handle, data, capacity));
}

int bh_device_write(struct bh_device *device, const void *data, size_t bytes)
{
    return bytes_moved(write(device->source.handle, data, bytes));
}

int bh_device_control(struct bh_device *device, enum bh_device_request request, uint32_t value)
{
    struct bulkhead_request control = {.a = request, .b = value};
    return module_request(device->source.handle, BULKHEAD_CONTROL, &control);
}

bool backend_device_has_input(const struct bh_source *device)
{
    return poll(&(struct pollfd){.fd = device->handle, .events = POLLIN}, 1, 0) > 0;
}

int backend_sleep(struct bh_source *const sources[], size_t count, uint64_t deadline_ticks)
{
    struct pollfd polled[BH_MAX_WAIT] = {0};
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = sources[i]->handle, .events = POLLIN};
    struct timespec left = time_until(deadline_ticks);
    if (ppoll(polled, count, &left, NULL) < 0 && errno != EINTR)
        return BH_E_INVALID;
    for (size_t i = 0; i < count; i++)
        if (sources[i]->is_topic && polled[i].revents && read(polled[i].fd, NULL, 0) < 0)
            return BH_E_INVALID;
    return BH_OK;
}
