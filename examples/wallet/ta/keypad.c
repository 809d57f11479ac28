#include "keypad.h"

#include <bulkhead_ta.h>
#include <string.h>
#include <wallet_ta.h>

enum { PATIENCE_S = 30 };

static TEE_Result put(const char *text)
{
    return bh_trusted_write(text, strlen(text));
}

TEE_Result keypad_show(const char *line)
{
    TEE_Result result = put(line);
    return result ? result : put("\r\n");
}

static TEE_Result get(char *key, uint32_t timeout_ms)
{
    size_t bytes = 1;
    return bh_trusted_read(key, &bytes, timeout_ms);
}

static uint32_t now_s(void)
{
    TEE_Time time;
    TEE_GetSystemTime(&time);
    return time.seconds;
}

TEE_Result keypad_ask(const char *prompt, struct pin *pin)
{
    uint32_t until_s = now_s() + PATIENCE_S;
    char key;
    /* What was typed before the question is no answer to it. */
    while (get(&key, 0) == TEE_SUCCESS && now_s() < until_s)
        ;
    TEE_Result result = put(prompt);
    size_t count = 0;
    bool is_digits = true;
    *pin = (struct pin){0};
    while (!result) {
        uint32_t at_s = now_s();
        result = at_s < until_s ? get(&key, (until_s - at_s) * 1000) : TEE_ERROR_TIMEOUT;
        if (result || key == '\r' || key == '\n')
            break;
        if (count < sizeof pin->digits)
            pin->digits[count] = key;
        count++;
        is_digits &= key >= '0' && key <= '9';
        result = put("*");
    }
    if (result || (result = keypad_show("")))
        return result;
    if (!count)
        return WALLET_REFUSED;
    return is_digits && count >= LEAST_PIN_DIGITS && count <= MOST_PIN_DIGITS ? TEE_SUCCESS
                                                                              : WALLET_BAD_PIN;
}
