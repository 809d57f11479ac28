"""What the key `shared` promises, and what it costs."""

import pytest

from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.rules import as_linux_processes, fixed_pages

from .test_rules_sharing import partitions, table_of


def borrowers(*instances, shared="3MiB"):
    """An enclave in each partition."""
    return partitions(*["1MiB"] * len(instances)) + "".join(
        f'[enclave.e{n}]\npartition = "p{n}"\nprogram = "job.c"\n'
        f'instances = {count}\nshared = "{shared}"\n'
        for n, count in enumerate(instances)
    )


@pytest.mark.parametrize(("shared", "pages"), [("0B", 0), ("64KiB", 16), ("16MiB", 4096)])
def test_the_table_has_the_limit_in_pages(load, shared, pages):
    assert table_of(load(borrowers(1, shared=shared))).programs[0].shared_pages == pages


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (borrowers(1, shared="17MiB"), 11, "17MiB is over the limit of 16MiB"),
        (borrowers(1, shared="60KiB"), 11, "60KiB is under the limit of 64KiB"),
        (borrowers(1, shared="65KiB"), 11, "65KiB is not a whole number of 4KiB pages"),
        (partitions() + '[process.p]\nprogram = "job.c"\nshared = "1MiB"', 6, "shared"),
        (
            borrowers(32, 32, 1),
            27,
            "with 'e2', 65 enclaves could share memory with linux at once, over the limit of 64",
        ),
    ],
)
def test_what_cannot_be_given_is_refused_at_its_line(load, text, line, cause):
    with pytest.raises(InputError, match=f"^rules.toml:{line}: .*{cause}"):
        load(text)


def test_each_partition_pays_at_boot_for_its_own_portals(load):
    rules = load(borrowers(9, 10, 32, 13))
    assert [fixed_pages(rules, each) for each in rules.partitions[:4]] == [1, 2, 4, 2]
    rules = load(borrowers(32, 32, 1, shared="0B"))
    assert [fixed_pages(rules, each) for each in rules.partitions[:3]] == [0, 0, 0]


def test_a_process_of_the_unprotected_system_has_no_portal(load):
    assert table_of(as_linux_processes(load(borrowers(1)))).programs[0].shared_pages == 0


def test_check_lists_the_portals(load, capsys):
    load(borrowers(1, 4))
    assert main(["rules", "check", "rules.toml"]) == 0
    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert {"e0 3MiB 16KiB p0", "e1 4 x 3MiB 16KiB p1"} <= lines
