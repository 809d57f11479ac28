#include <string.h>

#include "support.h"

TEST(the_memory_keeps_what_is_written_and_its_pointer_goes_round)
{
    start_bus();
    ask(MEMORY, (struct bh_i2c_request){.write_bytes = 4, .data = {0xfe, 1, 2, 3}});
    assert_int_equal(get(MEMORY, 0xfe, 2), 0x0102);
    assert_int_equal(ask(MEMORY, (struct bh_i2c_request){.read_bytes = 1}), BH_OK);
    assert_int_equal(reply.data[0], 3);
    assert_int_equal(ask(MEMORY, (struct bh_i2c_request){0}), BH_OK);
    assert_int_equal(ask(NOBODY, (struct bh_i2c_request){0}), BH_E_NACK);
}

TEST(a_client_reaches_no_address_but_its_own_and_refusals_are_noted_sparingly)
{
    start_bus();
    struct bh_i2c_request theft = {.write_bytes = 2, .read_bytes = 1, .data = {0, 9}};
    for (unsigned address = 1; address < 256; address++) {
        theft.address = (uint8_t)address;
        assert_int_equal(ask(NOBODY, theft), address == 0x51 ? BH_E_NACK : BH_E_DENIED);
        assert_int_equal(reply.read_bytes, 0);
        now_ns += BH_MS;
    }
    assert_int_equal(get(MEMORY, 0, 1), 0);
    assert_int_equal(noted(BH_NOTE_BUS_REFUSED)->count, 3);
    theft.address = 0x50;
    assert_int_equal(ask(LIGHT, theft), BH_E_DENIED);
    assert_int_equal(noted(BH_NOTE_BUS_REFUSED)->last, 0x50);
}

TEST(no_request_harms_the_bus_or_touches_another_chip)
{
    unsigned served = 0, invalid = 0, ignored = 0;
    start_bus();
    for (int step = 0; step < 200000; step++) {
        struct bh_i2c_request request;
        unsigned client = (unsigned)random_below(NOBODY + 1);
        random_fill(&request, sizeof request);
        request.address = (uint8_t)settings.clients[random_below(8) ? client : MEMORY].address;
        request.write_bytes %= random_below(8) ? 4 : 48;
        request.read_bytes %= 48;
        request.data[0] %= 0x34;
        if (!random_below(16))
            sense((struct bh_scene){.pressure_pa = (float)(int32_t)random_word() * 1e-3F});
        now_ns += random_below(20 * BH_MS);
        struct chip before = bus.chips[MEMORY];
        size_t bytes = random_below(sizeof request + 1);
        size_t reply_bytes = bus_serve(&bus, client, &request, bytes, &reply, now_ns);
        assert_true(reply_bytes <= sizeof reply);
        if (client != MEMORY)
            assert_memory_equal(before.registers, bus.chips[MEMORY].registers, 256);
        ignored += !reply_bytes;
        served += reply_bytes && reply.status == BH_OK;
        invalid += reply_bytes && reply.status == BH_E_INVALID;
    }
    assert_true(served > 1000 && invalid > 1000 && ignored > 1000);
}

static void expect_unsound(const char *cause)
{
    assert_non_null(strstr(bus_init(&bus, &settings, sizeof settings), cause));
}

TEST(unsound_settings_are_refused_with_their_cause)
{
    assert_non_null(bus_init(&bus, NULL, 0));
    assert_non_null(bus_init(&bus, &settings, sizeof settings - 1));
    memset(settings.clients[1].name, 'x', BH_NAME_BYTES);
    expect_unsound("client's name");
    settings.chips[3].address = settings.chips[0].address;
    expect_unsound("taken");
    settings.chips[1].model = 0;
    expect_unsound("unknown model");
    settings.client_count = BH_I2C_CLIENTS + 1;
    expect_unsound("too many");
    settings.version++;
    expect_unsound("version");
}
