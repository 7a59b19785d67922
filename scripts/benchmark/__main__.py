"""One run: build, generate, load, measure, and only then report."""

import os
import platform
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import (
    acknowledge,
    adapters,
    browser,
    edge,
    formats,
    functions,
    memory,
    needles,
    reads,
    speed,
    storage,
)
from benchmark.cli import Cli
from benchmark.clickhouse import ClickHouse
from benchmark.dataset import Dataset
from benchmark.duck import DuckDB
from benchmark.engine import BenchError
from benchmark.kerf import Host
from benchmark.options import Options, parse
from benchmark.queries import twelve

SCRIPTS = Path(__file__).resolve().parents[1]


def run(options: Options, stack: ExitStack) -> None:
    if options.build:
        subprocess.run([SCRIPTS / "build"], stdout=sys.stderr, check=True)
    all_cores = os.sched_getaffinity(0)
    _pin_to_one_core()

    programs = Path(os.environ["KERF_BIN_DIR"])
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="kerf-bench-"))).resolve()
    kept = (options.keep or scratch).resolve()
    dataset = Dataset(programs / "kerf-loggen", options.size, options.seed, kept)
    logs = dataset.logs("json")

    clickhouse = stack.enter_context(closing(ClickHouse(logs)))
    duckdb = stack.enter_context(closing(DuckDB(logs)))
    cli = Cli(programs / "kerf", scratch / "cli")
    hosts: list[Host] = [cli]
    worker = None
    if options.edge:
        worker = stack.enter_context(
            edge.serve(SCRIPTS / "dev", programs / "kerf", scratch / "edge")
        )
        hosts.append(worker)
    loads = storage.ingest(hosts, dataset, "json")
    compacted = storage.compact(hosts, "json", loads)
    # Otherwise the kernel would write out what was just loaded while queries are being timed.
    os.sync()

    only = options.only
    picked = needles.pick(logs, duckdb, options.seed)
    timings = [
        speed.measure(query, clickhouse, duckdb, hosts, options.runs)
        for name, query in twelve(picked).items()
        if name in only
    ]
    read_rows = reads.measure(hosts, compacted, duckdb, picked) if "reads" in only else []
    memory_rows = memory.measure(worker, dataset, picked) if worker and "memory" in only else []
    wait_rows = acknowledge.measure(worker, logs) if worker and "acknowledge" in only else []
    adapter_rows = (
        adapters.measure(worker, logs, options.runs) if worker and "adapters" in only else []
    )
    size_rows = storage.measure_kinds(hosts, dataset, compacted) if "size" in only else []
    format_rows = (
        formats.measure(hosts, dataset, scratch, options.runs) if "formats" in only else []
    )
    function_timings = (
        functions.measure(clickhouse, cli, options.runs) if "functions" in only else []
    )
    list_rows = functions.measure_lists(cli, options.runs) if function_timings else []
    in_browser = None
    if worker and "browser" in only:
        setup = browser.Setup(cli, worker, duckdb, logs, scratch / "cli" / "json", all_cores)
        in_browser = browser.measure(setup, twelve(picked), picked.present_ids, options.runs)

    events = duckdb.rows("SELECT count(*) AS events FROM logs")[0]["events"]
    print(
        f"# Benchmark\n\n{options.size / 1e6:,.0f} MB of JSON logs, {events:,} events, seed "
        f"{options.seed}. Kerf ({programs.name} build), ClickHouse {clickhouse.version} and DuckDB "
        f"{duckdb.version} on one core of {_processor()}."
    )
    if timings:
        speed.report(timings, hosts, options.runs)
    storage.report_ingest(
        {clickhouse.name: clickhouse.load, duckdb.name: duckdb.load, **loads}, compacted
    )
    if wait_rows:
        acknowledge.report(wait_rows)
    if adapter_rows:
        adapters.report(adapter_rows)
    if size_rows:
        storage.report_kinds(size_rows, hosts)
    if format_rows:
        formats.report(format_rows, hosts)
    if read_rows:
        reads.report(read_rows, hosts)
    if memory_rows:
        memory.report(memory_rows)
    if function_timings:
        functions.report(function_timings, list_rows, options.runs)
    if in_browser:
        browser.report(in_browser)


def _pin_to_one_core() -> None:
    """Later threads and children inherit the core; importing the peers has started some already."""
    core = max(os.sched_getaffinity(0))
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> None:
    options = parse()
    if sys.platform != "linux":
        sys.exit("error: the benchmark pins each engine to one core, which needs Linux")
    # Ending by an exception stops the edge and removes the scratch folder.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            run(options, stack)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
