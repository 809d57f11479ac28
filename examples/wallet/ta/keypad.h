/* The dialogue with the user, on the trusted device. The caller has claimed that. */
#pragma once
#include <tee_internal_api.h>

enum { LEAST_PIN_DIGITS = 4, MOST_PIN_DIGITS = 12 };

struct pin {
    char digits[MOST_PIN_DIGITS]; /* padded with zero bytes */
};

TEE_Result keypad_show(const char *line);

/* WALLET_REFUSED for an empty line, and WALLET_BAD_PIN for one that cannot be a PIN. */
TEE_Result keypad_ask(const char *prompt, struct pin *pin);
