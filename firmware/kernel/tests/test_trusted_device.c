/* The one device that tenants take in turns. */
#include "tenancy.h"

enum { HANDLE = 0 };

static struct host_port *const port = &host.ports[TRUSTED];
static struct task *alice, *bob, *carol;

static struct task *with_device(uint8_t developer)
{
    struct task *tenant = new_tenant(developer);
    assert_int_equal(CALL(tenant, DEVICE_OPEN, put_name(tenant, "spare")), HANDLE);
    return tenant;
}

static int claim(struct task *tenant)
{
    return CALL(tenant, DEVICE_CONTROL, HANDLE, BH_DEVICE_CLAIM);
}

static void release(struct task *tenant)
{
    assert_int_equal(CALL(tenant, DEVICE_CONTROL, HANDLE, BH_DEVICE_RELEASE), BH_OK);
}

static void boot_with_alice_holding(void)
{
    boot_tenancy();
    alice = with_device(0);
    bob = with_device(1);
    carol = with_device(2);
    assert_int_equal(claim(alice), BH_OK);
}

static void type(const char *text)
{
    for (; *text; text++)
        port->input[port->arrived++] = (uint8_t)*text;
}

static void push(struct task *tenant, const char *text)
{
    size_t bytes = strlen(text);
    assert_int_equal(CALL(tenant, DEVICE_PUSH, HANDLE, put(tenant, text, bytes), bytes), bytes);
}

static void assert_reads(struct task *tenant, const char *text)
{
    assert_int_equal(CALL(tenant, DEVICE_POP, HANDLE, SCRATCH, 100), strlen(text));
    assert_memory_equal(view(tenant, SCRATCH), text, strlen(text));
}

static void assert_lacks_it(struct task *tenant)
{
    assert_int_equal(CALL(tenant, DEVICE_PUSH, HANDLE, SCRATCH, 1), BH_E_GONE);
    assert_int_equal(CALL(tenant, DEVICE_POP, HANDLE, SCRATCH, 1), BH_E_GONE);
    assert_int_equal(CALL(tenant, DEVICE_PENDING, HANDLE), BH_E_GONE);
    for (unsigned request = 0; request < BH_DEVICE_CLAIM; request++)
        assert_int_equal(CALL(tenant, DEVICE_CONTROL, HANDLE, request, 300), BH_E_GONE);
}

TEST(only_the_tenant_that_has_the_device_can_use_it)
{
    boot_with_alice_holding();
    type("pin");
    assert_lacks_it(bob);
    release(bob);
    assert_int_equal(claim(bob), BH_E_BUSY);
    assert_lacks_it(bob);
    assert_reads(alice, "pin");
    release(alice);
    assert_lacks_it(alice);
}

TEST(only_the_tenant_that_has_the_device_hears_of_its_input)
{
    boot_with_alice_holding();
    CALL(alice, WAIT, HANDLE, 1, NEVER);
    CALL(bob, WAIT, HANDLE, 1, NEVER);
    type("pin");
    running();
    assert_int_equal(alice->thread->state, THREAD_READY);
    assert_int_equal(bob->thread->state, THREAD_WAITING);
}

TEST(each_tenant_finds_its_queues_and_its_speed_as_it_left_them)
{
    boot_with_alice_holding();
    assert_int_equal(CALL(alice, DEVICE_CONTROL, HANDLE, BH_DEVICE_SET_BAUD, 9600), BH_OK);
    type("pin");
    push(alice, "alice");
    running();
    release(alice);
    port->accepted = HOST_WIRE_BYTES;
    running();

    assert_int_equal(claim(bob), BH_OK);
    assert_int_equal(port->baud, BH_TRUSTED_BAUD);
    assert_int_equal(CALL(bob, DEVICE_CONTROL, HANDLE, BH_DEVICE_GET_BAUD), 0);
    assert_reads(bob, "");
    push(bob, "bob ");
    running();
    release(bob);

    assert_int_equal(claim(alice), BH_OK);
    assert_int_equal(port->baud, 9600);
    assert_reads(alice, "pin");
    running();
    assert_string_equal((char *)port->output, "bob alice");
}

TEST(what_was_typed_for_another_or_for_nobody_is_thrown_away)
{
    boot_with_alice_holding();
    release(alice);
    type("queued");
    running();
    port->arrived += 2 * (size_t)BH_DEVICE_STEP_BYTES; /* and still in the hardware */
    unsigned refusals = 0;
    while (claim(bob) == BH_E_BUSY)
        assert_true(++refusals < 3);
    type("bob's");
    running();
    assert_reads(bob, "bob's");
}

TEST(a_lease_runs_out_only_when_another_asks)
{
    boot_with_alice_holding();
    host.now_ticks = LEASE - 1;
    assert_int_equal(claim(alice), BH_OK); /* which does not renew it */
    assert_int_equal(claim(bob), BH_E_BUSY);
    host.now_ticks = LEASE;
    push(alice, "still");
    CALL(alice, WAIT, HANDLE, 1, NEVER);
    type("pin");
    assert_int_equal(claim(bob), BH_E_BUSY);
    assert_int_equal(claim(bob), BH_OK);
    assert_lacks_it(alice);
    assert_reads(bob, "");
    running();
    assert_int_equal(alice->thread->state, THREAD_READY);
}

TEST(the_first_to_be_refused_goes_next)
{
    boot_with_alice_holding();
    assert_int_equal(claim(bob), BH_E_BUSY);
    assert_int_equal(claim(carol), BH_E_BUSY);
    release(alice);
    assert_int_equal(claim(alice), BH_E_BUSY);
    assert_int_equal(claim(carol), BH_E_BUSY);
    assert_int_equal(claim(bob), BH_OK);
}

TEST(a_place_in_the_queue_lapses_after_a_lease_or_is_given_up)
{
    boot_with_alice_holding();
    assert_int_equal(claim(bob), BH_E_BUSY);
    release(alice);
    host.now_ticks = LEASE - 1;
    assert_int_equal(claim(carol), BH_E_BUSY);
    host.now_ticks = LEASE;
    assert_int_equal(claim(carol), BH_OK);

    assert_int_equal(claim(bob), BH_E_BUSY);
    release(bob);
    release(carol);
    assert_int_equal(claim(alice), BH_OK);
}

TEST(an_unloaded_tenant_leaves_the_device_and_nothing_for_its_successor)
{
    boot_with_alice_holding();
    assert_int_equal(CALL(alice, DEVICE_CONTROL, HANDLE, BH_DEVICE_SET_BAUD, 9600), BH_OK);
    type("pin");
    push(alice, "alice");
    assert_int_equal(claim(bob), BH_E_BUSY);
    running();
    unload(0);
    unload(1);
    struct task *heir = with_device(4);
    assert_lacks_it(heir);
    assert_int_equal(claim(heir), BH_OK);
    assert_int_equal(port->baud, BH_TRUSTED_BAUD);
    assert_reads(heir, "");
    port->accepted = HOST_WIRE_BYTES;
    running();
    assert_int_equal(port->sent, 0);
}

TEST(a_tenant_with_no_room_for_queues_takes_no_place)
{
    boot_with_alice_holding();
    release(alice);
    uint64_t at = SCRATCH;
    while (CALL(bob, MAP, at + PAGE_BYTES, READ_WRITE) == BH_OK)
        at += PAGE_BYTES;
    assert_int_equal(claim(bob), BH_E_QUOTA);
    assert_int_equal(CALL(bob, UNMAP, at), BH_OK);
    assert_int_equal(claim(bob), BH_E_QUOTA);
    assert_int_equal(claim(carol), BH_OK);
    unload(1);
}

/* Alice's calls take a tick each, and the kernel's steps that follow them ten. */
static void assert_others_keep_their_budgets(void (*pester)(void))
{
    enum { PERIODS = 10, STEP_TICKS = 10 };
    boot_with_alice_holding();
    uint64_t others_ticks = 0;
    while (host.now_ticks < PERIODS * PERIOD) {
        const struct thread *thread = kernel_step();
        if (thread == alice->thread)
            pester();
        others_ticks += thread == bob->thread || thread == carol->thread;
        host.now_ticks += thread ? 1 : STEP_TICKS;
    }
    assert_true(others_ticks >= (uint64_t)PERIODS * 2 * (TENANT_TICKS - 3 * STEP_TICKS));
}

static void discard_input(void)
{
    assert_int_equal(CALL(alice, DEVICE_CONTROL, HANDLE, BH_DEVICE_DISCARD_INPUT), 0);
}

static void claim_and_release(void)
{
    assert_int_equal(claim(alice), BH_OK);
    release(alice);
}

TEST(the_tenant_that_has_the_device_pays_for_its_transfers)
{
    assert_others_keep_their_budgets(discard_input);
}

TEST(a_tenant_pays_for_taking_and_leaving_the_device)
{
    assert_others_keep_their_budgets(claim_and_release);
}
