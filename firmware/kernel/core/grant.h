/* A grant is budget and memory that an enclave gives up to one that it starts, within their
 * partition and on their core. Whatever lives on a grant gets that much and no more. It goes back
 * to the donor's own grant, or to the partition, when nothing holds it.
 *
 * NULL stands for the partition itself. A grant is touched only on its own core, or, a tenant's, by
 * Linux before that starts and after it has ended. */
#pragma once
#include "kernel/core/sched.h"

struct grant {
    struct account account;
    struct allowance allowance;
    uint64_t promised_ticks;
    struct grant *donor;
    uint32_t holds, depth;
};

static inline struct account *grant_account(struct grant *grant, const struct server *server)
{
    return grant ? &grant->account : &server->partition->account;
}

static inline struct allowance *grant_allowance(struct grant *grant, struct server *server)
{
    return grant ? &grant->allowance : &server->kept;
}

/* The caller holds what this makes. It has its memory at once, and no budget yet. */
int grant_make(struct grant *donor, struct server *server, const struct bh_grant *terms,
               struct grant **made);

/* Moves the budget, if that has not happened. Until then the loader still has the use of it. */
int grant_begin(struct grant *grant);

struct grant *grant_hold(struct grant *grant);
void grant_release(struct grant *grant);
