/* An ordinary TCP echo server, with threads, poll or epoll, and its client. */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>

#include "loopback.h"

enum { PORT = 7100, CLIENTS = 5, ROUNDS = 3, LARGEST = 40000 };

static _Atomic long echoed;

static bool echo(int connection)
{
    char data[16384];
    long bytes = MUST(read(connection, data, sizeof data));
    if (!bytes)
        MUST(close(connection));
    else
        echoed += MUST(write(connection, data, (size_t)bytes));
    return bytes;
}

static void *serve_one(void *connection)
{
    while (echo((int)(long)connection)) {
    }
    return NULL;
}

static void with_threads(int server)
{
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        MUST(-pthread_create(&threads[i], NULL, serve_one,
                             (void *)(long)MUST(accept(server, NULL, NULL))));
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);
}

static void with_poll(int server)
{
    struct pollfd entries[1 + CLIENTS] = {{server, POLLIN, 0}};
    for (int count = 1, ended = 0; ended < CLIENTS;) {
        MUST(poll(entries, (nfds_t)count, -1));
        for (int i = 1; i < count; i++)
            if (entries[i].revents && !echo(entries[i].fd)) {
                entries[i].fd = -1;
                ended++;
            }
        int connection = entries[0].revents ? accept(server, NULL, NULL) : -1;
        if (connection >= 0)
            entries[count++] = (struct pollfd){connection, POLLIN, 0};
    }
}

static void with_epoll(int server)
{
    int epoll = MUST(epoll_create1(0));
    struct epoll_event events[4] = {{EPOLLIN | EPOLLET, {.fd = server}}};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, server, events));
    for (int ended = 0; ended < CLIENTS;)
        for (int i = MUST(epoll_wait(epoll, events, 4, -1)); i-- > 0;) {
            int ready = events[i].data.fd, connection;
            ended += ready != server && !echo(ready);
            while (ready == server && (connection = accept(server, NULL, NULL)) >= 0)
                MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, connection,
                               &(struct epoll_event){EPOLLIN, {.fd = connection}}));
        }
}

/* All its connections are open at once, and the last is served first. */
static int client(void)
{
    static char sent[LARGEST], back[LARGEST];
    int connections[CLIENTS];
    long same = 0;
    for (int i = 0; i < CLIENTS; i++)
        connections[i] = connected(PORT);
    for (int turn = ROUNDS * CLIENTS; turn-- > 0;) {
        size_t bytes = turn % 4 ? 1 + (size_t)turn : LARGEST;
        for (size_t i = 0; i < bytes; i++)
            sent[i] = (char)(i / 3 + (size_t)turn);
        MUST(write(connections[turn % CLIENTS], sent, bytes));
        long got = MUST(recv(connections[turn % CLIENTS], back, bytes, MSG_WAITALL));
        same += memcmp(sent, back, bytes) ? 0 : got;
    }
    printf("%ld bytes came back\n", same);
    return 0;
}

int main(int count, char **words)
{
    if (count < 2)
        return 9;
    if (!strcmp(words[1], "client"))
        return client();
    bool is_threaded = !strcmp(words[1], "threads");
    int server = listening(is_threaded ? 0 : SOCK_NONBLOCK, PORT);
    MUST(write(1, "listening\n", 10));
    (is_threaded ? with_threads : strcmp(words[1], "poll") ? with_epoll : with_poll)(server);
    printf("%ld bytes echoed\n", echoed);
    return 0;
}
