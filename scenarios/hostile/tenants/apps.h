/* What the client and the TAs agree on. A command takes one number, and gives only a result. */
#pragma once

enum developer { VAULT, INTRUDER, ACCOMPLICE };

#define APP_UUID(developer)                                                                        \
    {                                                                                              \
        0x7e4a4700 + (developer), 0x61c3, 0x4d0e,                                                  \
        {                                                                                          \
            0x9a, 0x55, 0x0b, 0xe2, 0x47, 0xd1, 0x38, 0x6c                                         \
        }                                                                                          \
    }

#define SECRET_OBJECT "secret"

enum command {
    /* The vault's. */
    STORE,
    CHECK,
    CLAIM,
    WORK, /* for that many milliseconds */
    /* The intruder's. */
    SEARCH,
    READ_FILES, /* the number tags what it notes */
    TAKE_DEVICE,
    UNMAP_GUESTS,
    HOG, /* for that many milliseconds */
};
