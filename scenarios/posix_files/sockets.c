/* TCP, UDP and Unix sockets, and the three ways to wait for them. */
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/un.h>

#include "loopback.h"

enum { PORT = 7001, OTHER_PORT, CLOSED_PORT };

static char text[300000];

static int events_of(int descriptor, int timeout_ms)
{
    struct pollfd entry = {descriptor, POLLIN | POLLRDHUP, 0};
    return poll(&entry, 1, timeout_ms) < 0 ? -1 : entry.revents;
}

static void *drink(void *descriptor)
{
    static char all[sizeof text];
    return (void *)recv(*(int *)descriptor, all, sizeof all, MSG_WAITALL);
}

static void tcp(void)
{
    int server = listening(SOCK_NONBLOCK, PORT), value;
    struct sockaddr_in peer, own;
    socklen_t bytes = sizeof peer;
    SHOW(accept(server, NULL, NULL));
    SHOW(events_of(server, 0));
    int client = connected(PORT);
    SHOW(events_of(server, 1000));
    int served = (int)SHOW(accept4(server, (struct sockaddr *)&peer, &bytes, SOCK_CLOEXEC));
    SHOW(getsockname(client, (struct sockaddr *)&own, &bytes));
    SHOW(memcmp(&own, &peer, bytes));
    bytes = 4;
    SHOW(getpeername(client, (struct sockaddr *)&peer, &bytes));
    SHOW(bytes + ntohs(peer.sin_port));
    SHOW(fcntl(served, F_GETFD) + fcntl(served, F_GETFL));
    SHOW(accept(served, NULL, NULL));
    SHOW(listen(0, 1));

    SHOW(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    SHOW(getsockopt(client, IPPROTO_TCP, TCP_NODELAY, &value, &bytes));
    SHOW(value);
    SHOW(recv(served, text, 9, MSG_DONTWAIT));
    SHOW(send(client, "hello", 5, 0));
    SHOW_TEXT(recv(served, text, 3, MSG_PEEK), text);
    SHOW(ioctl(served, FIONREAD, &value) + value);
    SHOW_TEXT(read(served, text, 9), text);
    alarm_in_ms(30);
    SHOW(read(served, text, 9));
    SHOW(setsockopt(served, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 40000}, 16));
    long began_ms = now_ms();
    SHOW(read(served, text, 9));
    SHOW(now_ms() - began_ms >= 39);

    pthread_t reader;
    void *drunk;
    pthread_create(&reader, NULL, drink, &client);
    SHOW(write(served, text, sizeof text));
    pthread_join(reader, &drunk);
    SHOW(drunk);
    SHOW(shutdown(client, SHUT_WR));
    SHOW(events_of(served, 1000));
    SHOW(read(served, text, 9));
    signals_caught = 0;
    SHOW(send(client, "x", 1, MSG_NOSIGNAL));
    SHOW(write(client, "x", 1));
    SHOW(signals_caught);

    SHOW(close(server));
    int late = MUST(socket(AF_INET, SOCK_STREAM, 0));
    SHOW(connect_to(late, PORT));
    server = (int)SHOW(listening(0, PORT));
    alarm_in_ms(30);
    SHOW(accept(server, NULL, NULL));
    int eager = MUST(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    SHOW(connect_to(eager, CLOSED_PORT));
    SHOW(events_of(eager, 1000));
    bytes = sizeof value;
    SHOW(getsockopt(eager, SOL_SOCKET, SO_ERROR, &value, &bytes) + value);
    for (int descriptor = 3; descriptor <= eager; descriptor++)
        close(descriptor);
}

static void udp(void)
{
    int left = bound(SOCK_DGRAM, PORT), right = bound(SOCK_DGRAM, OTHER_PORT);
    struct sockaddr_in to = loopback(OTHER_PORT), from;
    socklen_t bytes = sizeof from;
    for (int i = 0; i < 4; i++)
        SHOW(sendto(left, "datagram", (size_t)(i == 3 ? 0 : 8), 0, (void *)&to, sizeof to));
    SHOW_TEXT(recvfrom(right, text, 99, 0, (struct sockaddr *)&from, &bytes), text);
    SHOW(ntohs(from.sin_port) + bytes);
    SHOW(recv(right, text, 2, MSG_TRUNC));
    struct msghdr message = {.msg_iov = &(struct iovec){text, 4}, .msg_iovlen = 1};
    SHOW_TEXT(recvmsg(right, &message, 0), text);
    SHOW(message.msg_flags);
    SHOW(read(right, text, 99));
    SHOW(write(left, "x", 1));
    SHOW(sendto(left, text, 70000, 0, (struct sockaddr *)&to, sizeof to));
    SHOW(connect_to(left, OTHER_PORT));
    struct mmsghdr several[3] = {{message, 0}, {message, 0}, {message, 0}};
    SHOW(sendmmsg(left, several, 2, 0));
    SHOW(recvmmsg(right, several, 3, MSG_WAITFORONE, NULL));
    SHOW(several[1].msg_len);
    close(left);
    close(right);
}

static void unix_domain(void)
{
    int pair[2], ends[2], passed;
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(pipe(ends));
    MUST(dup2(ends[1], 50));
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {
        {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){text, 4},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    memcpy(CMSG_DATA(&control.head), &(int){51}, sizeof(int));
    SHOW(sendmsg(pair[0], &message, 0));
    memcpy(CMSG_DATA(&control.head), &(int){50}, sizeof(int));
    SHOW(sendmsg(pair[0], &message, 0));
    SHOW(recvmsg(pair[1], &message, MSG_CMSG_CLOEXEC));
    memcpy(&passed, CMSG_DATA(&control.head), sizeof passed);
    SHOW(passed + fcntl(passed, F_GETFD) * 100 + message.msg_controllen * 1000);
    SHOW(write(passed, "through", 7));
    SHOW_TEXT(read(ends[0], text, 99), text);
    SHOW(ioctl(pair[0], FIONBIO, &(int){1}));
    while (write(pair[0], text, 50000) > 0) {
    }
    SHOW(errno);

    struct sockaddr_un address = {AF_UNIX, "socket"}, found;
    socklen_t bytes = sizeof found;
    int server = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    int client = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    SHOW(bind(server, (struct sockaddr *)&address, sizeof address));
    SHOW(listen(server, 1));
    SHOW(connect(client, (struct sockaddr *)&address, sizeof address));
    int served = (int)SHOW(accept(server, (struct sockaddr *)&found, &bytes));
    SHOW(bytes);
    SHOW(write(client, "one", 3) + write(client, "two", 3));
    SHOW_TEXT(read(served, text, 2), text);
    SHOW_TEXT(read(served, text, 9), text);
    for (int descriptor = 3; descriptor <= 50; descriptor++)
        close(descriptor);
}

static void polling(void)
{
    int ends[2];
    MUST(pipe(ends));
    struct pollfd entries[] = {
        {ends[0], POLLIN, 9}, {-1, POLLIN, 9}, {77, POLLIN, 9}, {ends[1], POLLOUT, 9}};
    SHOW(poll(entries, 4, -1));
    SHOW(entries[0].revents + entries[1].revents + entries[2].revents + entries[3].revents);
    long began_ms = now_ms();
    SHOW(poll(entries, 2, 30) + poll(NULL, 0, 30));
    SHOW(now_ms() - began_ms >= 60);
    catch_signal(SIGALRM, SA_RESTART);
    alarm_in_ms(30);
    SHOW(poll(entries, 1, -1));
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, NULL);
    MUST(raise(SIGALRM));
    SHOW(ppoll(entries, 1, NULL, &none));
    sigprocmask(SIG_SETMASK, &none, NULL);
    SHOW(ppoll(entries, 1, &(struct timespec){0, -1}, NULL));

    fd_set readable, writable;
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    writable = readable;
    FD_SET(ends[1], &writable);
    SHOW(select(9, &readable, &writable, NULL, NULL));
    SHOW(FD_ISSET(ends[0], &readable) + 2 * FD_ISSET(ends[1], &writable));
    FD_SET(ends[0], &readable);
    SHOW(select(9, &readable, NULL, NULL, &(struct timeval){0, 20000}));
    FD_SET(8, &readable);
    SHOW(select(9, &readable, NULL, NULL, NULL));
    close(ends[1]);
    SHOW(events_of(ends[0], 0));
    close(ends[0]);
}

static int watch(int epoll, int operation, int descriptor, unsigned events)
{
    struct epoll_event event = {events, {.u64 = 0x100000000UL << descriptor}};
    return epoll_ctl(epoll, operation, descriptor, &event);
}

/* A bit for each descriptor that has an event, and the events. */
static long fired(int epoll, int timeout_ms)
{
    struct epoll_event events[8];
    long all = 0;
    for (int i = MUST(epoll_wait(epoll, events, 8, timeout_ms)); i-- > 0;)
        all |= (long)events[i].data.u64 | events[i].events;
    return all;
}

static void epolling(void)
{
    int epoll = MUST(epoll_create1(0)), server = listening(0, OTHER_PORT), ends[2];
    MUST(pipe(ends));
    int copy = MUST(dup(ends[0]));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_MOD, copy, EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, copy, EPOLLIN | EPOLLET));
    SHOW(watch(ends[1], EPOLL_CTL_ADD, copy, EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, server, EPOLLIN));
    SHOW(fired(epoll, 20));
    MUST(write(ends[1], "x", 1));
    SHOW(events_of(epoll, 0));
    SHOW(fired(epoll, -1));
    SHOW(fired(epoll, -1));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT));
    SHOW(fired(epoll, 0));
    SHOW(fired(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_DEL, copy, 0));
    connected(OTHER_PORT);
    SHOW(fired(epoll, -1));
    SHOW(events_of(epoll, 0));
    SHOW(fired(epoll, -1));
    SHOW(watch(epoll, EPOLL_CTL_MOD, server, EPOLLIN | EPOLLET));
    SHOW(fired(epoll, 0));
    SHOW(fired(epoll, 0));
    SHOW(accept(server, NULL, NULL));
    connected(OTHER_PORT);
    SHOW(fired(epoll, -1));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[1], EPOLLOUT));
    SHOW(close(ends[1]) + close(server));
    SHOW(fired(epoll, 0));
    struct epoll_event event;
    alarm_in_ms(30);
    SHOW(epoll_wait(epoll, &event, 1, -1));
}

int main(void)
{
    catch_signal(SIGALRM, 0);
    catch_signal(SIGPIPE, 0);
    tcp();
    udp();
    unix_domain();
    polling();
    epolling();
    puts("done");
    return 0;
}
