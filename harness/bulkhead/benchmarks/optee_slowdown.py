"""Linux's slowdown under an idle OP-TEE, against the same bare boot as ours has."""

from collections.abc import Sequence

from bulkhead.benchmarks.judge import ALL_DONE, Summary, add_evidence, with_summaries
from bulkhead.benchmarks.slowdown import BOOT_OPTIONS, GROUP, build_side, linux_files
from bulkhead.benchmarks.slowdown_console import lacking_evidence, takes_of
from bulkhead.benchmarks.slowdown_judge import BARE_CONSOLE, summary_of
from bulkhead.benchmarks.slowdown_rows import BARE, FOLDER, ROWS, USUAL
from bulkhead.build.benchmark_tools import tool_versions
from bulkhead.build.optee_images import OpteeImages
from bulkhead.build.optee_system import Additions
from bulkhead.experiments.conduct import Watcher, together
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.judge import Findings
from bulkhead.experiments.optee import check_setting, run_on_optee
from bulkhead.results.run import Overhead, Run
from bulkhead.rig.bare import run_bare
from bulkhead.rig.recording import read_console

_LIMIT_S = 120.0


def run_optee_slowdown(
    names: Sequence[str], setting: Experiment, images: OpteeImages, watcher: Watcher
) -> Run:
    check_setting(setting)
    rows = [ROWS[name] for name in names]
    files = linux_files(rows)
    files["bin/take-samples"] = files.pop("init")
    system = build_side(setting, USUAL, rows).system
    [bare] = together([lambda: run_bare(system, watcher.stop)], watcher)
    additions = Additions(modules=[FOLDER / "masked-spin"], files=files, options=BOOT_OPTIONS)
    run = run_on_optee(
        *(setting, images, additions, ["take-samples"], _LIMIT_S, "benchmark-optee-slowdown"),
        watcher,
        kind="benchmark",
        group=GROUP.name,
        benchmarks=tuple(names),
    )
    (run.folder / BARE_CONSOLE).parent.mkdir()
    run.save_file(BARE_CONSOLE, bare.encode())
    tools = tool_versions() if any(row.programs for row in rows) else {}
    run = judge_optee_slowdown(run.saved(versions=run.record.versions | tools), bare)
    watcher.on_judged(run)
    return run


def judge_optee_slowdown(run: Run, bare_console: str) -> Run:
    console = "\n".join(text for _, _, text in read_console(run.folder))
    findings, found = Findings(), list[Summary]()
    for name in run.record.benchmarks:
        row, against = ROWS[name], f"{name}/{BARE}"
        takes, bare_takes = takes_of(row, console), takes_of(row, bare_console)
        lack = lacking_evidence(row, takes)
        if not lack and (lack := lacking_evidence(row, bare_takes)):
            lack = f"without OP-TEE, {lack}"
        add_evidence(findings, name, lack, "both sides did the work")
        if not lack:
            own, table = summary_of(run, name, takes[row.warm_ups :])
            bare, bare_table = summary_of(run, against, bare_takes[row.warm_ups :])
            overhead = Overhead(against=against, ratio=own.median / bare.median, interval=None)
            found += [(own.model_copy(update={"overhead": overhead}), table), (bare, bare_table)]
    return findings.saved(with_summaries(run, found), ALL_DONE)
