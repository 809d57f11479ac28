/* What the wallet's client may ask of its TA. No command takes or gives the PIN. */
#pragma once

#define WALLET_UUID                                                                                \
    {                                                                                              \
        0x7a11e70b, 0x5c2d, 0x4e8f,                                                                \
        {                                                                                          \
            0x9a, 0x41, 0x6d, 0x0c, 0x3b, 0xe2, 0x57, 0x18                                         \
        }                                                                                          \
    }

enum wallet_command {
    WALLET_CREATE,     /* no parameters */
    WALLET_PUBLIC_KEY, /* out: X and Y, on P-256 */
    WALLET_PAY,        /* value in: the amount; in: the payee; out: the order; out: r and s */
};

enum {
    WALLET_NUMBER_BYTES = 32,
    WALLET_PAIR_BYTES = 64, /* a public key, or a signature */
    WALLET_PAYEE_BYTES = 32,
    WALLET_ORDER_BYTES = 96,
};

/* Results beside GlobalPlatform's. */
enum { WALLET_REFUSED = 1, WALLET_WRONG_PIN, WALLET_LOCKED, WALLET_BAD_PIN };
