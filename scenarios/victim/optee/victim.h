/* What the victim TA, the TAs that it uses, and their Linux programs agree on.
 * experiments/optee_attack.py gives each TA its UUID, and has the same ones. */
#pragma once

#define NUMBERED_UUID(number)                                                                      \
    {                                                                                              \
        0x62756c6b, 0x6865, 0x4164,                                                                \
        {                                                                                          \
            0x80, 0, 0, 0, 0, 0, 0xa0, (number)                                                    \
        }                                                                                          \
    }
#define VICTIM_UUID NUMBERED_UUID(1)
#define PEER_UUID NUMBERED_UUID(2)   /* loaded once, and shared */
#define ERRAND_UUID NUMBERED_UUID(3) /* loaded for each session */
#define LODGER_UUID NUMBERED_UUID(4) /* the same, and of no use to the victim */

/* The victim's command is a set of these, as bits. It takes the job's number in its first value,
 * and gives each step's result in the three values that follow. */
enum step { STEP_CALL, STEP_MESSAGE, STEP_SESSION, STEP_MAP, STEP_START, STEPS };

/* A peer answers with a value plus one, or with the sum of a message's bytes. */
enum { PEER_NEXT, PEER_SUM, PEER_TURN_HOSTILE };

/* The victim's own result for an answer that is not the right one. */
enum { WRONG_ANSWER = 1 };
