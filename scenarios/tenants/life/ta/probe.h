/* What the client asks of the TA. The first parameter is a value each way, `a` and `b`. */
#pragma once

#define PROBE_UUID(number)                                                                         \
    {                                                                                              \
        0x7e570000 + (number), 0, 0x4000,                                                          \
        {                                                                                          \
            0x80, 0, 0, 0, 0, 0, 0, 1                                                              \
        }                                                                                          \
    }

enum probe_command {
    PROBE_ADD,    /* `a` to the instance's sum -> the sum, and its login */
    PROBE_MIRROR, /* the second parameter, backwards, into the third. `a` says which were null */
    PROBE_RANDOM,
    PROBE_IDENTITY, /* -> the first eight bytes of its client's UUID */
    PROBE_SPIN,     /* for ever */
    PROBE_POLL,     /* until it is cancelled */
    PROBE_WAIT,     /* `a` milliseconds, or until it is cancelled if `b` */
    PROBE_FAULT,
    PROBE_PUT,      /* `b` into the object named `a` */
    PROBE_GET,      /* -> `b` */
    PROBE_VISIT,    /* opens a session with the TA of number `a` */
    PROBE_AT_CLOSE, /* runs command `a` with `b` in both halves when the session is closed */
};

/* For a tenant whose OS is rogue.c. */
enum rogue_command {
    ROGUE_SERVE =
        100,      /* asks Linux for the service in the second parameter, and gives its answer */
    ROGUE_SECRET, /* -> eight bytes of the tenant's own key */
    ROGUE_SEED,   /* -> and of its seed */
    ROGUE_SILENCE,
    ROGUE_PESTER, /* asks for services for ever */
    ROGUE_EXIT,
    ROGUE_REOPEN, /* its portal */
    ROGUE_RING,   /* answers, and then rings for ever */
    ROGUE_BABBLE, /* `b` random services, and a random answer, from the seed `a` */
};
