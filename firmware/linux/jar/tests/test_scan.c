#include "linux/jar/scan.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

#define NOP 0xd503201fu
#define SMC 0xd4000003u

TEST(every_write_to_a_system_register_but_the_flags_is_refused)
{
    const uint32_t msr = 0xd5100000, mrs = 0xd5300000, nzcv = 0xd51b4200;
    for (uint32_t operands = 0; operands < 1 << 20; operands++) {
        assert_int_equal(jar_refusal(msr | operands) == NULL, (msr | operands) >> 5 == nzcv >> 5);
        assert_null(jar_refusal(mrs | operands));
    }
}

TEST(a_call_is_refused_whatever_its_number)
{
    for (uint32_t number = 0; number <= UINT16_MAX; number++) {
        assert_string_equal(jar_refusal(0xd4000001 | number << 5), "svc");
        assert_string_equal(jar_refusal(0xd4000002 | number << 5), "hvc");
        assert_string_equal(jar_refusal(SMC | number << 5), "smc");
    }
}

TEST(a_finding_has_the_offset_and_the_word)
{
    const uint32_t code[] = {NOP, NOP, 0xd5100241, NOP};
    struct jar_finding found;
    assert_true(jar_scan(code, sizeof code, 0, &found));
    assert_int_equal(found.offset, 8);
    assert_int_equal(found.instruction, code[2]);
    assert_string_equal(found.name, "msr mdscr_el1");
    assert_false(jar_scan(code, sizeof code, 9, &found));
    assert_false(jar_scan(code, sizeof code, SIZE_MAX, &found));
    assert_false(jar_scan(code, 8, 0, &found));
    assert_false(jar_scan(NULL, 0, 0, &found));
}

TEST(bytes_that_straddle_two_instructions_are_not_one)
{
    const uint32_t code[] = {SMC << 16, SMC >> 16};
    struct jar_finding found;
    for (size_t from = 0; from < sizeof code; from++)
        assert_false(jar_scan(code, sizeof code, from, &found));
}

TEST(a_scan_finds_all_that_random_code_has_and_reads_no_further)
{
    unsigned findings = 0;
    for (unsigned round = 0; round < 5000; round++) {
        uint32_t words[64];
        for (size_t i = 0; i < 64; i++)
            words[i] = random_below(8) ? (uint32_t)random_word()
                                       : 0xd4000000 | (uint32_t)random_below(1 << 25);
        size_t bytes = 1 + random_below(sizeof words), from = 0;
        void *code = memcpy(malloc(bytes), words, bytes);
        struct jar_finding found;
        for (size_t at = 0; at < bytes; at += 4) {
            const char *due =
                at + 4 > bytes ? "part of an instruction" : jar_refusal(words[at / 4]);
            if (!due)
                continue;
            assert_true(jar_scan(code, bytes, from, &found));
            assert_int_equal(found.offset, at);
            assert_string_equal(found.name, due);
            from = at + 1;
            findings++;
        }
        assert_false(jar_scan(code, bytes, from, &found));
        free(code);
    }
    assert_true(findings > 10000);
}
