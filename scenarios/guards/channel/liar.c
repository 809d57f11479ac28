/* The trials' launcher, but that it lies about one kind of request. $LIE is the request, the system
 * call's number, the result to give, and a byte with which to fill the data.
 * With $PESTER it tells none, but keeps each handler, and has a signal come just before each read.
 */
#define CLIENT_NAME "trial"
#define CHANNEL_NUMBER 0

#define serve serve_honestly
#include "linux/launcher/serve.c" // NOLINT(bugprone-suspicious-include)
#undef serve

int64_t serve(char *const words[]);

#include "linux/launcher/main.c" // NOLINT(bugprone-suspicious-include)

static int64_t pester(char *const words[])
{
    if (exchange->request == EXCHANGE_SIGNAL && exchange->arguments[1] != EXCHANGE_CATCH)
        return -EINVAL;
    if (exchange->request == EXCHANGE_SYSTEM_CALL && exchange->number == SYS_read)
        raise(SIGUSR1);
    return serve_honestly(words);
}

int64_t serve(char *const words[])
{
    if (getenv("PESTER"))
        return pester(words);
    long long lie[4];
    char *text = getenv("LIE");
    if (!text)
        fail("LIE", "not set");
    for (size_t i = 0; i < sizeof lie / sizeof *lie; i++)
        lie[i] = strtoll(text, &text, 0);
    bool is_call = exchange->request == EXCHANGE_SYSTEM_CALL;
    bool is_output = is_call && exchange->number == SYS_write && exchange->arguments[0] == 1;
    if (exchange->request != lie[0] || (is_call && exchange->number != (uint64_t)lie[1]) ||
        is_output)
        return serve_honestly(words);
    /* Also where the client might look again for what it asked. */
    memset(exchange->arguments, (int)lie[3], sizeof exchange->arguments);
    memset(exchange->data, (int)lie[3], BH_PAGE_BYTES);
    return lie[2];
}
