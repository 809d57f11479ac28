/* Channels and their clients: abi/channel.h. Boot sets aside all their pages, for good.
 *
 * A client's tables and pages change only while it is vacant, which no core can run. It runs on one
 * core at a time, which alone touches its registers. */
#pragma once
#include "abi/channel.h"
#include "kernel/core/task.h"

enum client_state { CLIENT_VACANT, CLIENT_READY, CLIENT_RUNNING };

struct channel {
    enum client_state state;
    uint8_t client;      /* its program */
    uint8_t signer;      /* the enclave's partition */
    uint64_t exchange;   /* NEVER until its first run */
    uint8_t *image;      /* the client's addresses from 0 */
    uint8_t *pages;      /* the channel proper */
    struct view *tables; /* in fenced RAM, as the other world's walks can reach nothing else */
    struct portal *portal;
    struct arch_client registers;
};

/* After the portals. */
void channels_init(void);

/* NULL unless the program is a client. */
struct channel *channel_of_client(int program);

/* For its loader. The first ends any earlier client, and is BH_E_LIMIT while that one runs. */
int channel_vacate(struct channel *channel);
int channel_take_page(struct channel *channel, struct space *from, user_addr page,
                      user_addr address, uint64_t access);
void channel_start(struct channel *channel, uint64_t entry, uint64_t argument);

/* For a restart of Linux. One that a halted core was running ends when that core starts again. */
void channels_vacate(void);

/* For Linux, whose thread on this core goes on as the client. */
int channel_run(uint64_t number, uint64_t exchange);

/* For the core that ran it, once the view has closed. */
void channel_pause(struct channel *channel);
void channel_end(struct channel *channel, int status);

/* A call that the client makes without leaving its view. */
int channel_serve(struct channel *channel, uint64_t number, const uint64_t *x);
