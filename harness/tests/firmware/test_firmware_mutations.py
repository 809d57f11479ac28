"""Breaks one defence at a time in a copy of the sources. A named unit test has to notice."""

import re
import shutil
from dataclasses import dataclass

import pytest

from bulkhead.paths import FIRMWARE

from .hosted import KERNEL, LOADER, Suite


@dataclass(frozen=True)
class Mutation:
    file: str
    sound: str
    broken: str
    suite: Suite
    case: str


MUTATIONS = {
    "budget": Mutation(
        "kernel/core/sched.c",
        "spend(turn->server, (int64_t)(boundary - since));",
        "",
        KERNEL,
        "a_hog_gets_exactly_its_budget",
    ),
    "quota": Mutation(
        "kernel/core/page.c",
        "return fits(&payer->secure, count);",
        "return true;",
        KERNEL,
        "a_partition_is_refused_at_its_quota",
    ),
    "listing": Mutation(
        "kernel/core/directory.c",
        "&partitions[rules->linux_partition]) & BH_SUBSCRIBER",
        "&partitions[rules->linux_partition]) | BH_SUBSCRIBER",
        KERNEL,
        "linux_is_told_only_of_live_topics_that_it_may_read",
    ),
    "bus-lengths": Mutation(
        "kernel/drivers/bus.c",
        " || request->read_bytes > BH_BUS_BYTES",
        "",
        KERNEL,
        "the_kernel_does_not_believe_a_requests_lengths",
    ),
    "bus-interrupt": Mutation(
        "kernel/drivers/bus.c",
        "gic_set_enabled(bus->interrupt, false);\n    if",
        "if",
        KERNEL,
        "a_bus_waits_silently_for_its_owners_turn",
    ),
    "header-signature": Mutation(
        "services/loader/verify.c",
        "return BH_E_SIGNATURE;",
        "{}",
        LOADER,
        "the_signature_covers_every_byte_of_the_header",
    ),
    "header-size": Mutation(
        "services/loader/verify.c",
        "if (offered_bytes != ",
        "if (offered_bytes < ",
        LOADER,
        "an_authentic_header_on_an_image_of_another_size_is_refused",
    ),
}


@pytest.mark.parametrize("mutation", MUTATIONS.values(), ids=MUTATIONS)
def test_a_broken_defence_fails_its_test(mutation, tmp_path):
    tree = shutil.copytree(FIRMWARE, tmp_path / "firmware", copy_function=shutil.copyfile)
    text = (tree / mutation.file).read_text()
    assert text.count(mutation.sound) == 1, f"the mutation no longer applies to {mutation.file}"
    (tree / mutation.file).write_text(text.replace(mutation.sound, mutation.broken))

    assert mutation.suite.run(mutation.case).returncode == 0
    result = mutation.suite.run(mutation.case, tree)
    assert result.returncode == 1, result.stdout
    # cmocka gives a line only for an assertion: not for a crash, a panic or a sanitizer's report.
    assert re.search(r"tests/test_\w+\.c:\d+: error: Failure!", result.stdout), result.stdout
