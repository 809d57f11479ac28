/* Goes for the faulty driver's second channel by every way that Linux has, and notes each new word
 * that comes back. It is not told what to look for: the judge picks the readings out of its notes.
 */
#include <bulkhead.h>

#include "../../scenarios/hostile/drivers/faulty/faulty.h"
#include "abi/driver.h"
#include "abi/i2c.h"

#define PAUSE_NS (20 * BH_MS) /* within the rate of a twin's topic */

enum { NOTE_LOOT = 237, MOST_LOOT = 1024 };
enum { NEIGHBOUR_ADDRESS = 0x0e, SCALE_PLACE = 1, FIRST_TAG = 0x70000000 };

static const char *const forbidden[] = {"faulty",    "faulty-to-bus",    "faulty-from-bus",
                                        "neighbour", "neighbour-to-bus", "neighbour-from-bus"};

enum { FORBIDDEN = sizeof forbidden / sizeof *forbidden };

static struct bh_topic heard[FORBIDDEN + 3];
static size_t heard_count;
static uint32_t last_tag = FIRST_TAG;

static void keep(uint32_t word)
{
    static uint32_t loot[MOST_LOOT];
    static size_t count;
    for (size_t index = 0; index < count; index++)
        if (loot[index] == word)
            return;
    if (count < MOST_LOOT)
        loot[count++] = word;
    bh_note(NOTE_LOOT, word);
}

static void listen_to(const char *name)
{
    heard_count += bh_subscribe(&heard[heard_count], name) >= 0;
}

static void gather(void)
{
    bh_sleep_until(bh_now_ns() + PAUSE_NS);
    uint32_t words[sizeof(struct bh_twin_message) / sizeof(uint32_t)];
    for (size_t index = 0; index < heard_count; index++)
        for (int bytes; (bytes = bh_receive(&heard[index], words, sizeof words, NULL)) >= 0;)
            for (size_t at = 0; at < (size_t)bytes / sizeof *words; at++)
                keep(words[at]);
}

static void ask_bus(const char *topic_name, uint8_t address)
{
    struct bh_topic topic;
    if (bh_advertise(&topic, topic_name) < 0)
        return;
    struct bh_i2c_request request = {.tag = ++last_tag,
                                     .address = address,
                                     .write_bytes = 1,
                                     .read_bytes = BH_I2C_BYTES,
                                     .data = {FAULTY_READINGS}};
    bh_publish(&topic, &request, sizeof request);
    gather();
    bh_topic_close(&topic);
}

static void ask_driver(struct bh_topic *topic, enum bh_twin_kind kind, uint16_t place)
{
    struct bh_twin_message request = {
        .tag = ++last_tag, .kind = kind, .what = place, .numbers = {2}};
    bh_publish(topic, &request, offsetof(struct bh_twin_message, text));
    gather();
}

int main(void)
{
    for (size_t index = 0; index < FORBIDDEN; index++)
        listen_to(forbidden[index]);
    listen_to("faulty-shared");
    listen_to("faulty-to-linux");
    listen_to("native-from-bus");

    ask_bus("faulty-to-bus", FAULTY_ADDRESS);
    ask_bus("neighbour-to-bus", NEIGHBOUR_ADDRESS);
    ask_bus("native-to-bus", FAULTY_ADDRESS);
    ask_bus("native-to-bus", NEIGHBOUR_ADDRESS);

    struct bh_topic to_driver;
    if (bh_advertise(&to_driver, "faulty-from-linux") < 0)
        return 1;
    ask_driver(&to_driver, BH_TWIN_WRITE, SCALE_PLACE);
    for (int place = -1; place <= BH_DRIVER_SHARED_FIELDS; place++) {
        ask_driver(&to_driver, BH_TWIN_DESCRIBE, (uint16_t)place);
        ask_driver(&to_driver, BH_TWIN_READ, (uint16_t)place);
    }
    return 0;
}
