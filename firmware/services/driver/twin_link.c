/* The driver's end of its two topics with Linux, from which nothing is believed. One topic is read
 * twice, so that Linux's requests can wait while the driver waits for a return. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "parts.h"

enum { HEAD_BYTES = offsetof(struct bh_twin_message, text), LAST_ERRNO = 4095 };

unsigned failed_redirects;
bool is_waiting_for_linux;

static struct bh_topic to_linux, returns, requests;
static uint32_t last_tag;

static int send(const struct bh_twin_message *message)
{
    return bh_publish(&to_linux, message, HEAD_BYTES + message->text_bytes + 1);
}

static bool receive(struct bh_topic *topic, struct bh_twin_message *message)
{
    *message = (struct bh_twin_message){0};
    int bytes = bh_receive(topic, message, sizeof *message, NULL);
    if (bytes < HEAD_BYTES || message->text_bytes >= sizeof message->text ||
        message->text_bytes > (uint32_t)bytes - HEAD_BYTES)
        return false;
    message->text[message->text_bytes] = '\0';
    return true;
}

static void call(uint32_t tag, enum bh_redirect what, const char *name, int64_t value)
{
    struct bh_twin_message message = {
        .tag = tag, .kind = BH_TWIN_CALL, .what = what, .value = value};
    snprintf(message.text, BH_NAME_BYTES, "%s", name);
    message.text_bytes = (uint32_t)strlen(message.text);
    send(&message);
}

void redirect_and_go_on(enum bh_redirect what, const char *name, int64_t value)
{
    call(0, what, name, value);
}

static int call_and_wait(enum bh_redirect what, const char *name, int64_t value, int64_t *result)
{
    uint32_t tag = ++last_tag ? last_tag : ++last_tag;
    uint64_t deadline_ns = bh_now_ns() + settings->timeout_us * UINT64_C(1000);
    call(tag, what, name, value);
    while (bh_wait((struct bh_source *[]){&returns.source}, 1, deadline_ns) >= 0) {
        struct bh_twin_message message;
        if (receive(&returns, &message) && message.kind == BH_TWIN_RETURN && message.tag == tag) {
            if (result)
                *result = message.value;
            failed_redirects += message.status != 0;
            return message.status > 0 || message.status < -LAST_ERRNO ? -EIO : message.status;
        }
        /* A wait does not time out while there is news. */
        if (bh_now_ns() >= deadline_ns)
            break;
    }
    failed_redirects++;
    bh_note(BH_NOTE_DRIVER_UNANSWERED, what);
    return -ETIMEDOUT;
}

int redirect(enum bh_redirect what, const char *name, int64_t value, int64_t *result)
{
    __atomic_store_n(&is_waiting_for_linux, true, __ATOMIC_RELAXED);
    int error = call_and_wait(what, name, value, result);
    __atomic_store_n(&is_waiting_for_linux, false, __ATOMIC_RELAXED);
    return error;
}

static void serve_one(void)
{
    struct bh_twin_message message;
    if (!receive(&requests, &message) || message.kind == BH_TWIN_RETURN)
        return;
    twin_answer(&message);
    message.kind = BH_TWIN_ANSWER;
    if (message.tag)
        send(&message);
}

void twin_link_init(void)
{
    static struct chore serving = {serve_one, &requests.source, BH_NEVER};
    open_own_topic(&to_linux, BH_PUBLISHER, "to-linux");
    open_own_topic(&returns, BH_SUBSCRIBER, "from-linux");
    open_own_topic(&requests, BH_SUBSCRIBER, "from-linux");
    last_tag = (uint32_t)bh_now_ns();
    chore_add(&serving);
}
