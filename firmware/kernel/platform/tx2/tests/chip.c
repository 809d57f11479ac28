#include "chip.h"

#include <string.h>

#include "kernel/core/sched.h"
#include "kernel/platform/tx2/board.h"
#include "platform.h"
#include "unit.h"

struct chip chip;

struct arch_core *arch_own(void)
{
    static struct core only;
    return &only.arch;
}

unsigned arch_core(void)
{
    return chip.core;
}

uint64_t arch_now(void)
{
    return chip.now_ticks += 1000;
}

void arch_relax(void)
{
}

void panic(const char *reason)
{
    fail_msg("%s", reason);
    __builtin_trap();
}

static bool within(uint64_t address, uint64_t start, uint64_t bytes)
{
    return address >= start && address - start < bytes;
}

static uint32_t mce_argument, mce_busy_reads;

static void mce_write(uint64_t offset, uint32_t value)
{
    assert_true(!mce_busy_reads || chip.mce_is_dead);
    chip.mce_window = (unsigned)(offset / BOARD_MCE_STRIDE);
    if (offset % BOARD_MCE_STRIDE == 0xc)
        mce_argument = value;
    if (offset % BOARD_MCE_STRIDE == 0) {
        assert_true(value & 0x100);
        chip.mce[chip.mce_count++] = (struct request){value & 0xff, {mce_argument}};
        mce_busy_reads = 3;
    }
}

enum { WRITTEN, STATE, READ = 16, CODE = 32, FLAGS, DATA, PAGE_WORDS = 64 };
enum { ESTABLISHED, SYNC, ACK };

/* CBoot has not used this channel, but nothing says that its counts start at zero. */
static uint32_t to_bpmp[PAGE_WORDS] = {[WRITTEN] = 7, [READ] = 3};
static uint32_t from_bpmp[PAGE_WORDS] = {[WRITTEN] = 5, [READ] = 9};
static bool is_unordered, has_clock;
static unsigned reads_until_bpmp_runs;

static void bpmp_answer(void)
{
    assert_int_equal(to_bpmp[WRITTEN], to_bpmp[READ] + 1);
    assert_int_equal(from_bpmp[WRITTEN], from_bpmp[READ]);
    assert_int_equal(to_bpmp[FLAGS], 1);
    struct request *request = &chip.bpmp[chip.bpmp_count++];
    request->code = to_bpmp[CODE];
    memcpy(request->words, &to_bpmp[DATA], sizeof request->words);
    from_bpmp[CODE] = chip.bpmp_count == chip.bpmp_refuses ? (uint32_t)-13 : 0;
    /* PLLP's 408 MHz, over a divisor in steps of a half. */
    uint32_t wanted_hz = request->words[2];
    from_bpmp[DATA] = wanted_hz ? 816000000 / ((816000000 + wanted_hz - 1) / wanted_hz) : 0;
    has_clock |= request->code == 20 && !from_bpmp[CODE];
    to_bpmp[READ]++;
    from_bpmp[WRITTEN]++;
}

static void bpmp_run(void)
{
    uint32_t ours = from_bpmp[STATE], theirs = to_bpmp[STATE];
    if (theirs == SYNC || (ours == SYNC && theirs == ACK)) {
        from_bpmp[WRITTEN] = to_bpmp[READ] = 0;
        from_bpmp[STATE] = theirs == SYNC ? ACK : ESTABLISHED;
    } else if (ours == ACK) {
        from_bpmp[STATE] = ESTABLISHED;
    }
    if (from_bpmp[STATE] == ESTABLISHED && theirs == ESTABLISHED &&
        to_bpmp[WRITTEN] != to_bpmp[READ])
        bpmp_answer();
}

static uint32_t *word_of_channel(uint64_t address)
{
    if (within(address, BOARD_TO_BPMP, sizeof to_bpmp))
        return &to_bpmp[(address - BOARD_TO_BPMP) / 4];
    assert_true(within(address, BOARD_FROM_BPMP, sizeof from_bpmp));
    return &from_bpmp[(address - BOARD_FROM_BPMP) / 4];
}

static uint32_t line_control;

static uint32_t uart_read(uint64_t offset)
{
    assert_true(has_clock);
    if (offset == 0x14)
        return (chip.incoming && *chip.incoming ? 0x01 : 0) | (chip.room ? 0 : 0x100);
    assert_true(offset == 0 && *chip.incoming && line_control == 3);
    return (uint8_t)*chip.incoming++;
}

static void uart_write(uint64_t offset, uint32_t value)
{
    assert_true(has_clock);
    if (offset == 0xc) {
        line_control = value;
    } else if (line_control & 0x80) {
        chip.divisor = offset ? (chip.divisor & 0xff) | value << 8 : value;
    } else if (offset == 4) {
        chip.interrupts = value;
    } else if (offset == 0) {
        assert_true(chip.room-- > 0 && line_control == 3);
        chip.outgoing[strlen(chip.outgoing)] = (char)value;
    }
}

static uint32_t *word_of_carve_out(uint64_t offset)
{
    assert_true(offset == 0x70 || offset == 0x74 || offset == 0x9bc);
    return offset == 0x70   ? &chip.carve_out_low
           : offset == 0x74 ? &chip.carve_out_mib
                            : &chip.carve_out_high;
}

void mmio_barrier(void)
{
    is_unordered = false;
}

uint32_t mmio_read(uint64_t address)
{
    if (reads_until_bpmp_runs && !--reads_until_bpmp_runs && !chip.bpmp_is_dead)
        bpmp_run();
    if (address == BOARD_MCE + (uint64_t)chip.mce_window * BOARD_MCE_STRIDE + 8)
        return chip.mce_is_dead || (mce_busy_reads && --mce_busy_reads);
    if (within(address, BOARD_UART_C, BH_PAGE_BYTES))
        return uart_read(address - BOARD_UART_C);
    if (within(address, BOARD_MEMORY_CONTROLLER, BH_PAGE_BYTES))
        return *word_of_carve_out(address - BOARD_MEMORY_CONTROLLER);
    if (address != BOARD_DOORBELLS + 0x304)
        return *word_of_channel(address);
    from_bpmp[STATE] = chip.bpmp_resets_too ? SYNC : ESTABLISHED;
    return 2;
}

void mmio_write(uint64_t address, uint32_t value)
{
    if (within(address, BOARD_MCE, 4 * (uint64_t)BOARD_MCE_STRIDE)) {
        mce_write(address - BOARD_MCE, value);
    } else if (within(address, BOARD_UART_C, BH_PAGE_BYTES)) {
        uart_write(address - BOARD_UART_C, value);
    } else if (within(address, BOARD_MEMORY_CONTROLLER, BH_PAGE_BYTES)) {
        if (!chip.carve_out_is_locked)
            *word_of_carve_out(address - BOARD_MEMORY_CONTROLLER) = value;
    } else if (address == BOARD_DOORBELLS + 0x300) {
        assert_false(is_unordered);
        reads_until_bpmp_runs = 3;
    } else {
        *word_of_channel(address) = value;
        is_unordered = true;
    }
}
