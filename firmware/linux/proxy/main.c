/* bulkhead-proxy: starts and serves enclaves, and uses topics, from Linux's command line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy.h"

static const char usage[] = "usage: bulkhead-proxy start IMAGE\n"
                            "       bulkhead-proxy run IMAGE [ARGUMENT]...\n"
                            "       bulkhead-proxy serve\n"
                            "       bulkhead-proxy list\n"
                            "       bulkhead-proxy publish TOPIC TEXT...\n"
                            "       bulkhead-proxy listen TOPIC COUNT SECONDS\n";

static int publish(const char *name, char *const texts[])
{
    struct bh_topic topic;
    int status = bh_advertise(&topic, name);
    for (; status == BH_OK && *texts; texts++)
        status = bh_publish(&topic, *texts, strlen(*texts));
    return status;
}

/* Prints each message on a line, with what is not printable as \xNN. */
static void print_message(const uint8_t *message, int bytes)
{
    for (int at = 0; at < bytes; at++) {
        if (message[at] >= ' ' && message[at] <= '~' && message[at] != '\\')
            putchar(message[at]);
        else
            printf("\\x%02x", message[at]);
    }
    putchar('\n');
    fflush(stdout);
}

static int listen_to(const char *name, const char *count_text, const char *seconds_text)
{
    char *count_end, *seconds_end;
    long count = strtol(count_text, &count_end, 10);
    double seconds = strtod(seconds_text, &seconds_end);
    if (*count_end || *seconds_end || count < 1 || !(seconds > 0 && seconds < 1e9))
        return BH_E_INVALID;
    uint64_t deadline_ns = bh_now_ns() + (uint64_t)(seconds * BH_SECOND);

    static uint8_t message[BH_MAX_MESSAGE_BYTES];
    struct bh_topic topic;
    int status = bh_subscribe(&topic, name);
    while (status >= 0 && count > 0) {
        int bytes = bh_receive(&topic, message, sizeof message, NULL);
        if (bytes < 0) {
            status = bh_wait((struct bh_source *[]){&topic.source}, 1, deadline_ns);
        } else {
            print_message(message, bytes);
            count--;
        }
    }
    return status;
}

static int list(void)
{
    struct listed_topic topic;
    for (uint32_t place = 0; next_listed_topic(&place, &topic) == BH_OK;)
        print_message((const uint8_t *)topic.listing.name,
                      (int)strnlen(topic.listing.name, BH_NAME_BYTES));
    return 0;
}

int main(int count, char *words[])
{
    if (count == 2 && strcmp(words[1], "list") == 0)
        return list();
    if (count == 2 && strcmp(words[1], "serve") == 0)
        return serve_all();
    if (count >= 3 && strcmp(words[1], "run") == 0)
        return run_image(&words[2]);
    int status;
    if (count == 3 && strcmp(words[1], "start") == 0) {
        status = start_image_file(words[2]);
    } else if (count >= 4 && strcmp(words[1], "publish") == 0) {
        status = publish(words[2], &words[3]);
    } else if (count == 5 && strcmp(words[1], "listen") == 0) {
        status = listen_to(words[2], words[3], words[4]);
    } else {
        fputs(usage, stderr);
        return 2;
    }
    if (status < 0)
        fprintf(stderr, "bulkhead-proxy: %s: %s\n", words[2], bh_status_text(status));
    return status < 0;
}
