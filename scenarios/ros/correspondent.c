/* The secure end of the bridge's tests. It logs all that it hears, and opens topics on orders. */
#include <bulkhead.h>
#include <string.h>

enum { TEXT_BYTES = 33 };

static struct bh_topic ticks, orders, news, chat_in, chat_out, secret_in, secret_out;

static bool hear(struct bh_topic *topic, const char *name, char text[TEXT_BYTES])
{
    int bytes = bh_receive(topic, text, TEXT_BYTES - 1, NULL);
    if (bytes < 0)
        return false;
    text[bytes] = 0;
    if (strcmp(text, "own") != 0)
        bh_log("%s: %s", name, text);
    return true;
}

static void obey(const char *order)
{
    if (strcmp(order, "open") == 0 && !news.role) {
        bh_advertise(&news, "news-1st");
    } else if (strcmp(order, "close") == 0) {
        bh_topic_close(&news);
    } else if (strcmp(order, "chat") == 0 && !chat_in.role) {
        bh_subscribe(&chat_in, "chat-late");
        bh_advertise(&chat_out, "chat-late");
    }
}

int main(void)
{
    if (bh_advertise(&ticks, "ticks") < 0 || bh_subscribe(&orders, "orders") < 0 ||
        bh_advertise(&secret_out, "secret-plan") < 0 || bh_subscribe(&secret_in, "secret-plan") < 0)
        return 1;
    for (uint32_t count = 0; bh_next_period() == BH_OK; count++) {
        char text[TEXT_BYTES];
        bh_publish(&ticks, &count, sizeof count);
        bh_publish(&news, "hot", 3);
        bh_publish(&secret_out, "own", 3);
        while (hear(&secret_in, "secret-plan", text)) {
        }
        while (hear(&orders, "orders", text))
            obey(text);
        while (hear(&chat_in, "chat-late", text)) {
            if (text[0] == 'q') { /* a question, and not its own answer */
                text[0] = 'a';
                bh_publish(&chat_out, text, strlen(text));
            }
        }
    }
    return 1;
}
