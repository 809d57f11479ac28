/* SPDX-License-Identifier: GPL-2.0 */
/* What the TEE driver has to share with this module: Linux's one load at a time, and the news of
 * portals. A tenant's portal is never offered to a proxy. */
#pragma once
#include "abi/portal.h"
#include "abi/tenant.h"

/* Returns an enum bh_status. Unless `*number` is negative, the tenant has to be unloaded even after
 * a failure. The request must not be on the stack. */
int bulkhead_load_tenant(const struct bh_tenant_request *request, int *number);

/* For a tenant's portal that has opened or rung, or with no `info` for any that is closed. It is
 * never in two calls at once. */
typedef void bulkhead_portal_watcher(unsigned int portal, const struct bh_portal_info *info);

/* For good. Returns 0 or a negative errno. */
int bulkhead_watch_tenants(bulkhead_portal_watcher *watcher);

/* Takes the news without waiting for the doorbell, as if these portals, a bit each, had rung too.
 */
void bulkhead_look_at_portals(u64 also);
