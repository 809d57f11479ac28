/* Stands in for a driver enclave that has gone wrong. It describes its fields wrongly several
 * times, answers each read of them in another wrong way, and at a write sends noise. */
#include <bulkhead.h>
#include <errno.h>
#include <string.h>

#include "abi/driver.h"

enum { HEAD_BYTES = offsetof(struct bh_twin_message, text), NOISES = 2000, LATE_MS = 300 };
enum { IIO_VAL_INT = 1, IIO_VAL_FRACTIONAL = 10, ERESTARTSYS = 512 };

enum field { GOOD, SILENT, LATE, OVERLONG, NO_TYPE, OVER_ZERO, RESTARTS, NOISE, FIELDS };
static const char *const names[FIELDS] = {"good",    "silent",    "late",     "overlong",
                                          "no_type", "over_zero", "restarts", "noise"};

enum lie { A_PATH, TAKEN, TWICE, UNKNOWN_TYPE, UNKNOWN_MODIFIER, FAR_PLACE, NO_LIE };

static struct bh_topic in, out, samples;
static int lie = -1;

static void put_text(struct bh_twin_message *answer, const char *text)
{
    answer->text_bytes = (uint32_t)strlen(text);
    memcpy(answer->text, text, answer->text_bytes);
}

static void describe(enum field field, struct bh_twin_message *answer)
{
    if (field >= FIELDS) {
        answer->status = -ENOENT;
        return;
    }
    put_text(answer, names[field]);
    answer->field = (struct bh_field){
        .is_of_channel = field != OVERLONG && field != NOISE,
        .is_writable = field == NOISE,
        .place = field == GOOD ? 0 : -1,
    };
    if (field != GOOD)
        return;
    lie += lie < NO_LIE;
    bh_log(lie == NO_LIE ? "truth" : "lie");
    if (lie <= TWICE)
        put_text(answer, lie == A_PATH ? "../good" : lie == TAKEN ? "name" : names[SILENT]);
    answer->field.type = lie == UNKNOWN_TYPE ? UINT8_MAX : 0;
    answer->field.modified = lie == UNKNOWN_MODIFIER;
    answer->field.channel2 = INT16_MIN;
    answer->field.place = lie == FAR_PLACE ? INT32_MAX : 0;
}

static void read_field(enum field field, struct bh_twin_message *answer)
{
    answer->status = field == NO_TYPE     ? 99
                     : field == OVER_ZERO ? IIO_VAL_FRACTIONAL
                     : field == RESTARTS  ? -ERESTARTSYS
                                          : IIO_VAL_INT;
    answer->numbers[0] = field == GOOD ? 42 : 13;
    answer->text_bytes = field == OVERLONG ? UINT32_MAX : 0;
    answer->tag ^= field == SILENT ? 1U << 31 : 0;
    if (field == LATE)
        bh_sleep_until(bh_now_ns() + LATE_MS * BH_MS);
}

/* Most of it is just sound enough to get past the first checks. */
static void make_noise(void)
{
    for (unsigned count = 0; count < NOISES; count++) {
        struct bh_twin_message noise;
        uint8_t dice[3];
        bh_random(&noise, sizeof noise);
        bh_random(dice, sizeof dice);
        if (dice[0] % 4) {
            noise.kind = dice[0] & 4 ? BH_TWIN_CALL : BH_TWIN_ANSWER;
            noise.what %= BH_REDIRECT_POWER_SET + 2;
            noise.text_bytes %= BH_FIELD_NAME_BYTES + 2;
        }
        bh_publish(&out, &noise, dice[1] % 4 ? sizeof noise : dice[2] % sizeof noise);
        bh_publish(&samples, &noise, dice[2] % sizeof(struct bh_sample));
        bh_sleep_until(bh_now_ns() + BH_MS / 2);
    }
    bh_publish(&samples, &(struct bh_sample){.channels = 2, .raw = {13}}, sizeof(struct bh_sample));
    bh_publish(&samples, &(struct bh_sample){.channels = 1, .raw = {42}}, sizeof(struct bh_sample));
    bh_log("noise over");
}

int main(void)
{
    if (bh_subscribe(&in, "liar-from-linux") < 0 || bh_advertise(&out, "liar-to-linux") < 0 ||
        bh_advertise(&samples, "liar-shared") < 0)
        return 1;
    while (bh_wait((struct bh_source *[]){&in.source}, 1, BH_NEVER) >= 0) {
        struct bh_twin_message asked;
        if (bh_receive(&in, &asked, sizeof asked, NULL) < HEAD_BYTES ||
            asked.kind == BH_TWIN_RETURN)
            continue;
        struct bh_twin_message answer = {.tag = asked.tag, .kind = BH_TWIN_ANSWER};
        if (asked.kind == BH_TWIN_NAME)
            put_text(&answer, "liar");
        else if (asked.kind == BH_TWIN_DESCRIBE)
            describe(asked.what, &answer);
        else if (asked.kind == BH_TWIN_READ)
            read_field(asked.what, &answer);
        bh_publish(&out, &answer, sizeof answer);
        if (asked.kind == BH_TWIN_WRITE)
            make_noise();
    }
    return 1;
}
