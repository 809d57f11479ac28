/* A channel: the portal of an enclave, when only one measured Linux program, its client, has the
 * other end.
 *
 * Linux starts the client's signed image as it would an enclave's, with BH_CALL_START_SHARED. The
 * loader lays it out as abi/image.h has it, but in fenced RAM, and it does not run. A thread of
 * Linux's then lends it the core with BH_CALL_CLIENT_RUN. That opens the client's view: it runs at
 * non-secure EL0 under the monitor's tables and vector base, and nothing else is mapped. The call
 * returns when the view has closed, with Linux's own registers.
 *
 * In the view, `svc #1` takes BH_CALL_PORTAL_RING, BH_CALL_NOTE, BH_CALL_YIELD and BH_CALL_EXIT,
 * of which the last two close it. `svc #0` goes on at the second instruction of the entry with
 * every register kept, and `svc #2` returns from there, with the flags as they were. They nest two
 * deep. Any other exception but an interrupt is a fault, and ends the client.
 *
 * The enclave finds the channel's pages lent as soon as it has made room, and they keep their
 * contents when either side ends. Linux can neither lend to that portal, wake it nor leave it. */
#pragma once

/* What the view holds beside the image. */
enum {
    BH_CHANNEL_START = 0x200000,
    BH_MAX_CHANNEL_PAGES = 256,
    BH_EXCHANGE_START = 0x380000, /* Linux's own pages, and so the only hostile ones */
    BH_EXCHANGE_PAGES = 16,
    BH_VIEW_END = 0x400000,
};

/* Of Linux's fenced RAM, for each client and its tables. The channel's pages come out of the fenced
 * RAM of the enclave's partition. */
enum { BH_CLIENT_PAGES = 517 };

/* Why BH_CALL_CLIENT_RUN returned, unless it is BH_E_FAULT or a refusal: BH_E_GONE if no client is
 * loaded, BH_E_BUSY while it runs elsewhere, BH_E_ADDRESS unless the exchange is Linux's own RAM
 * and the same as in its first run. */
enum bh_client_stop {
    BH_CLIENT_INTERRUPTED, /* Linux has an interrupt to take */
    BH_CLIENT_YIELDED,
    BH_CLIENT_EXITED,
};
