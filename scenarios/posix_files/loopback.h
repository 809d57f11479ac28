#pragma once
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "show.h"

static inline struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static inline int bound(int type, int port)
{
    struct sockaddr_in address = loopback(port);
    int made = MUST(socket(AF_INET, type, 0));
    MUST(setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    MUST(bind(made, (struct sockaddr *)&address, sizeof address));
    return made;
}

static inline int listening(int flags, int port)
{
    int made = bound(SOCK_STREAM | flags, port);
    MUST(listen(made, 64));
    return made;
}

static inline int connect_to(int made, int port)
{
    struct sockaddr_in address = loopback(port);
    return connect(made, (struct sockaddr *)&address, sizeof address);
}

static inline int connected(int port)
{
    int made = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(connect_to(made, port));
    return made;
}
