#!/usr/bin/python3
"""Checks that dependencies run one way, and that few files see the whole daemon.

A file depends on what it includes and, given a build folder, on the files whose symbols it uses.
"""

import graphlib
import itertools
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

TOP_FOLDERS = ["base", "protocol", "gpu", "daemon", "ctl"]
MOST_THAT_SEE_THE_DAEMON = 8
DRIVER_WORDS = (
    r"#include <CL/|\bcl_[a-z]+\b|\bcl[A-Z]\w+\(|\bCL_[A-Z]|\bcu[A-Z]\w+\(|/cuda/|/opencl/"
)

Uses = dict[Path, set[Path]]


def includes(files: list[Path]) -> Uses:
    return {
        file: {Path(name) for name in re.findall(r'#include "(.+\.h)"', file.read_text())}
        for file in files
    }


def calls(files: list[Path], build: Path) -> Uses:
    """Finds what includes do not: a function declared in another module's header."""
    definers: dict[str, Path] = {}
    needs: dict[Path, list[str]] = {}
    for file in (file for file in files if file.suffix == ".c" and file.name != "main.c"):
        built = build / "CMakeFiles" / f"{file.parts[0]}.dir" / f"{file}.o"
        listing = subprocess.check_output(["nm", "-g", built], text=True)
        needs[file] = re.findall(r" U (\w+)", listing)
        definers |= dict.fromkeys(re.findall(r" [BDRT] (\w+)", listing), file)
    return {file: {definers[name] for name in needs[file] if name in definers} for file in needs}


def top_folder(file: Path) -> str:
    return file.parts[0]


def folder(file: Path) -> str:
    """Such as gpu/device, with all below it. A file beside such folders stands for itself."""
    if len(file.parts) > 2:
        return "/".join(file.parts[:2])
    return module(file) if file.parts[0] in ("gpu", "daemon", "ctl") else file.parts[0]


def module(file: Path) -> str:
    return str(file.with_suffix(""))


def cycles(uses: Uses, part_of: Callable[[Path], str]) -> Iterator[str]:
    """Each cycle is cut once it is found, so that the next shows."""
    graph: dict[str, dict[str, str]] = {}
    for user in sorted(uses):
        for used in sorted(uses[user]):
            if part_of(user) != part_of(used):
                graph.setdefault(part_of(user), {})[part_of(used)] = f"{user} uses {used}"
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            parts = error.args[1][::-1]
            reasons = [graph[a].pop(b) for a, b in itertools.pairwise(parts)]
            yield f"a cycle: {' -> '.join(parts)}" + "".join(f"\n    {line}" for line in reasons)


def seers_of(header: Path, included: Uses) -> set[Path]:
    seers = {header}
    while more := {file for file in included if included[file] & seers} - seers:
        seers |= more
    return seers


def faults(files: list[Path], build: Path | None) -> Iterator[str]:
    included = includes(files)
    called = calls(files, build) if build else {}
    uses = {file: included[file] | called.get(file, set()) for file in files}
    uses = {file: used for file, used in uses.items() if file.name != "main.c"}
    yield from cycles(uses, top_folder)
    yield from cycles(uses, folder)
    yield from cycles({file: uses[file] for file in uses if top_folder(file) == "daemon"}, module)

    seers = seers_of(Path("daemon/daemon.h"), included)
    if len(seers) > MOST_THAT_SEE_THE_DAEMON:
        yield f"{len(seers)} files see struct daemon: {' '.join(sorted(map(str, seers)))}"
    for file in files:
        if folder(file) != "gpu/device" and (word := re.search(DRIVER_WORDS, file.read_text())):
            yield f"{file} has `{word[0]}`, but drivers stay inside gpu/device"


def main() -> int:
    files = sorted(file for top in TOP_FOLDERS for file in Path(top).rglob("*.[ch]"))
    found = list(faults(files, Path(sys.argv[1]) if sys.argv[1:] else None))
    print("\n".join(found) or f"No cycle among {len(files)} files")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
