/* What each call wants, and what it gives. A call with no row gets wild arguments, and is reported
 * as unreached unless it succeeds with those. */
#pragma once
#include "abi/calls.h"

enum kind {
    WILD,
    /* Remembered from the calls that gave them. */
    TOPIC,
    DEVICE,
    SHARE,
    PORTAL,
    TICKET,
    MAPPED,
    REMEMBERED_KINDS,
    /* Made up. */
    TINY = REMEMBERED_KINDS,
    HANDLE,
    HANDLES,
    PAGE,
    ACCESS,
    ROLE,
    SIZE,
    BUFFER,
    INFO,
    EXTENTS,
    EXTENT_COUNT,
    GRANT,
    REQUEST,
    WORD,
    FRAME,
    PORTAL_INFO,
    SELDOM,
    CONTROL,
    TOPIC_NAME,
    DEVICE_NAME,
    PROGRAM_NAME,
    /* Never replaced by a wild value, which would end the stream or forge another's evidence. */
    DEADLINE,
    TAG,
};

struct shape {
    uint8_t wants[4];
    uint8_t gives;  /* the kind of its result, or for MAPPED of its PAGE argument */
    uint8_t rarity; /* once it has succeeded it is made only one time in so many, as it is slow */
};

static const struct shape shapes[BH_CALL_COUNT] = {
    [BH_CALL_NEXT_PERIOD] = {.rarity = 16},
    [BH_CALL_WAIT] = {.wants = {HANDLES, TINY, DEADLINE}},
    [BH_CALL_MAP] = {.wants = {PAGE, ACCESS}, .gives = MAPPED},
    [BH_CALL_UNMAP] = {.wants = {MAPPED}},
    [BH_CALL_CLOSE] = {.wants = {HANDLE}},
    [BH_CALL_TOPIC_OPEN] = {.wants = {TOPIC_NAME, ROLE, INFO}, .gives = TOPIC},
    [BH_CALL_TOPIC_MAP] = {.wants = {TOPIC, TINY, PAGE}, .gives = MAPPED},
    [BH_CALL_TOPIC_SYNC] = {.wants = {TOPIC}},
    [BH_CALL_TOPIC_ATTACH] = {.wants = {TOPIC, SHARE}},
    [BH_CALL_TOPIC_RECEIVED] = {.wants = {TOPIC, WILD, TINY}},
    [BH_CALL_DEVICE_OPEN] = {.wants = {DEVICE_NAME}, .gives = DEVICE},
    [BH_CALL_DEVICE_PUSH] = {.wants = {DEVICE, BUFFER, SIZE}},
    [BH_CALL_DEVICE_POP] = {.wants = {DEVICE, BUFFER, SIZE}},
    [BH_CALL_DEVICE_PENDING] = {.wants = {DEVICE}},
    [BH_CALL_SHARE] = {.wants = {EXTENTS, EXTENT_COUNT}, .gives = SHARE},
    [BH_CALL_UNSHARE] = {.wants = {SHARE}},
    [BH_CALL_START_STORED] = {.wants = {PROGRAM_NAME, GRANT}, .rarity = 128},
    [BH_CALL_START_SHARED] = {.wants = {SHARE, SIZE}, .rarity = 8},
    [BH_CALL_START_RESULT] = {.wants = {DEADLINE}},
    [BH_CALL_LOG] = {.wants = {BUFFER, SIZE}},
    [BH_CALL_NOTE] = {.wants = {TAG}},
    [BH_CALL_PROCESS_FIND] = {.wants = {PROGRAM_NAME, BUFFER}},
    [BH_CALL_PROTECT] = {.wants = {MAPPED, ACCESS}},
    [BH_CALL_MOVE] = {.wants = {MAPPED, PAGE}, .gives = MAPPED},
    [BH_CALL_THREAD_START] = {.wants = {REQUEST}},
    [BH_CALL_FUTEX_WAIT] = {.wants = {WORD, TINY, DEADLINE}},
    [BH_CALL_FUTEX_WAKE] = {.wants = {WORD}},
    [BH_CALL_DEVICE_CONTROL] = {.wants = {DEVICE, CONTROL, SIZE}},
    [BH_CALL_TOPIC_LIST] = {.wants = {TINY, BUFFER}},
    [BH_CALL_SET_HANDLER] = {.wants = {WILD, FRAME}},
    [BH_CALL_INTERRUPT] = {.wants = {FRAME}},
    [BH_CALL_PORTAL_OPEN] = {.gives = PORTAL, .rarity = 16},
    [BH_CALL_PORTAL_GROW] = {.wants = {PORTAL}},
    [BH_CALL_PORTAL_LENT] = {.wants = {PORTAL}},
    [BH_CALL_PORTAL_RING] = {.wants = {PORTAL, TINY}},
    [BH_CALL_PORTAL_NEWS] = {.wants = {BUFFER}},
    [BH_CALL_PORTAL_INFO] = {.wants = {TINY, PORTAL_INFO}, .gives = TICKET},
    [BH_CALL_PORTAL_LEND] = {.wants = {TICKET, PAGE, EXTENT_COUNT}},
    [BH_CALL_PORTAL_WAKE] = {.wants = {TICKET, SELDOM}},
};

/* Those of the rules beside this folder, some of which are the victims'. */
static const char topic_names[][BH_NAME_BYTES] = {"ledger", "scribbles", "strongbox", "memo-",
                                                  "memo-a", "memo-ab",   "memo-q"};
static const char device_names[][BH_NAME_BYTES] = {"aux", "shell", "autopilot", "can0"};
static const char program_names[][BH_NAME_BYTES] = {"offspring", "bystander", "auditor"};
