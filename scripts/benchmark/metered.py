"""The built Worker inside meter.mjs, which counts its operations and can delay its bucket."""

import json
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark import workerd
from benchmark.cli import Cli
from benchmark.edge import Edge

# About what R2 takes over a read, and how many of them a Worker may wait for.
BUCKET_DELAY_MS = 100
CALLS_AT_ONCE = 6


class MeteredEdge(Edge):
    def counts(self) -> dict[str, float]:
        return dict(json.loads(self.send("GET", "/meter")[1]))

    def slow_down(self) -> None:
        settings = {"delay_ms": BUCKET_DELAY_MS, "at_once": CALLS_AT_ONCE}
        self.send("PUT", "/meter", json.dumps(settings).encode())

    def copy_of(self, source: Cli) -> "MeteredEdge":
        """Puts the CLI's folder in the bucket as it is."""
        name = source.folder.name
        for path in filter(Path.is_file, source.folder.rglob("*")):
            key = f"repositories/{name}/{path.relative_to(source.folder)}"
            self.send("PUT", f"/meter/{key}", path.read_bytes())
        return self.at(name)

    def tick(self) -> None:
        """Fires the cron trigger, and waits for its handler."""
        self.send("GET", "/cdn-cgi/handler/scheduled")


@contextmanager
def serve(kerf: Path, folder: Path, repository: str = "none") -> Iterator[MeteredEdge]:
    """A new isolate. The bucket stays in `folder` from one to the next."""
    with workerd.serve(folder / "data", _configure(folder)) as server:
        yield MeteredEdge(kerf, server, repository)


def _configure(folder: Path) -> Path:
    """Kerf's own configuration, with another entry point."""
    text = workerd.CONFIG.read_text()
    settings = tomllib.loads(text)
    main = workerd.ROOT / settings["main"]
    modules = folder / "worker"
    shutil.copytree(main.parent, modules, dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("meter.mjs"), modules)
    classes = (binding["class_name"] for binding in settings["durable_objects"]["bindings"])
    (modules / "entry.mjs").write_text(
        f'import * as kerf from "./{main.name}";\n'
        'import { meteredObject, meteredWorker } from "./meter.mjs";\n'
        "export default meteredWorker(kerf.default);\n"
        + "".join(f"export const {name} = meteredObject(kerf.{name});\n" for name in classes)
    )
    rule = f'{{ type = "ESModule", globs = ["{main.name}", "meter.mjs"] }}, '
    config = folder / workerd.CONFIG.name
    config.write_text(
        text.replace(settings["main"], "worker/entry.mjs").replace("rules = [", f"rules = [{rule}")
    )
    return config
