"""A kill or a power cut at any instant neither loses a result nor records it twice."""

import copy
import json
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import PurePath

from harness import expected, primes, read_record, verdict, wait_for


def stored_results(owld):
    """Those in folders and those in the database, which a job may be in at once."""
    by_job = {}
    if (path := owld.state / "history.db").exists() and path.stat().st_size:
        with closing(sqlite3.connect(path)) as database:
            if database.execute("PRAGMA user_version").fetchone() != (0,):
                for job, lines in database.execute("SELECT job, results FROM jobs"):
                    by_job[job] = [json.loads(line) for line in lines.splitlines()]
    for tray in ("finished", "withheld"):
        for record in owld.state.glob(f"{tray}/*/job"):
            by_job[int(record.parent.name)] = read_record(record)["results"]
    return [result for job in sorted(by_job) for result in by_job[job]]


def test_a_hundred_kills(owld):
    random.seed(1)
    owld.use_devices(2)
    owld.configure(checkpoint_interval="0.01s")
    owld.fault("disk", "slow")  # so that many of the kills fall among the writes
    tests, seen = [], []
    supply = ((kind, p) for p in primes(1009, 2000) for kind in ("PRP", "LL"))
    for _ in range(100):
        while len(tests) < len(seen) + 8:
            tests.append(next(supply))
            kind, p = tests[-1]
            owld.place_job("queued", len(tests), f"Test={p}" if kind == "LL" else str(p))
        logged = len(owld.log())
        owld.spawn()
        wait_for(lambda start=logged: "gpu 1" in owld.log()[start:])
        time.sleep(random.uniform(0, 0.12))
        owld.kill()
        now = stored_results(owld)
        assert all(result in now for result in seen)
        seen = now

    assert seen
    results = owld.start().drain()
    assert [(r["worktype"][:3], r["exponent"]) for r in results] == tests
    assert [verdict(result) for result in results] == [expected(*test) for test in tests]
    assert all(result["error-code"] == "00000000" for result in results)
    assert all("proof" in result for result in results if result["worktype"] != "LL")


class Node:
    """A file's bytes or a folder's entries: as they are, and as the last fsync left them."""

    def __init__(self, content):
        self.content, self.synced = content, copy.copy(content)


class Disk:
    """Replays a trace of faults.c, and says what a power cut could leave."""

    def __init__(self):
        self.root = Node({})
        self.moved_from = {}

    def find(self, path):
        node = self.root
        for name in PurePath(path).parts:
            node = node.content[name]
        return node

    def apply(self, call, path, data):
        folder, name = self.find(PurePath(path).parent), PurePath(path).name
        if call == "mkdir":
            folder.content[name] = Node({})
        elif call == "create":
            folder.content.setdefault(name, Node(b"")).content = b""
        elif call == "write":
            self.find(path).content += data
        elif call == "unlink":
            del folder.content[name]
        elif call == "rename":
            node, to = folder.content.pop(name), PurePath(data.decode())
            self.find(to.parent).content[to.name] = node
            if self.find(to.parent) is not folder:
                self.moved_from.setdefault(node, []).append((folder, name, self.find(to.parent)))
        else:
            self.sync(self.find(path))

    def sync(self, node):
        node.synced = copy.copy(node.content)
        # A journal makes both halves of a rename durable together.
        for moved, moves in self.moved_from.items():
            for source, name, target in list(moves):
                if node in (source, target):
                    moves.remove((source, name, target))
                    source.synced.pop(name, None)
                    if target.content.get(name) is moved:
                        target.synced[name] = moved

    def after_cut(self, names_survive, node=None):
        """Unsynced bytes are lost; unsynced names are all lost or all kept."""
        node = node or self.root
        if isinstance(node.synced, bytes):
            return node.synced
        entries = node.content if names_survive else node.synced
        return tuple(
            (name, self.after_cut(names_survive, entries[name])) for name in sorted(entries)
        )


def restore(path, image):
    if isinstance(image, bytes):
        path.write_bytes(image)
    else:
        path.mkdir()
        for name, entry in image:
            restore(path / name, entry)


def test_a_power_cut_after_any_file_operation(owld):
    trace = owld.home / "trace"
    trace.touch()

    def promise(what):
        with trace.open("a") as file:
            file.write(f"promise {what} \n")

    owld.configure(proof_power=2)
    owld.fault("trace", trace)
    owld.start().request("pause")
    owld.add(521, "Test=2281")  # primes, which stay folders: SQLite's writes are not traced
    promise("queued")
    owld.request("resume")
    reported = owld.drain()
    promise("finished")
    owld.stop()
    owld.fault("trace", None)

    disk, promised, cuts = Disk(), None, {}
    for line in trace.read_text().splitlines():
        call, path, data = line.split(" ")
        if call == "promise":
            promised = path
        else:
            disk.apply(call, path, bytes.fromhex(data))
        cuts |= {disk.after_cut(names): promised for names in (False, True)}
    assert len(cuts) > 30

    right = [(521, expected("PRP", 521)), (2281, expected("LL", 2281))]
    for image, promised in cuts.items():
        shutil.rmtree(owld.state)
        restore(owld.state, image)
        owld.owld("--until-done")
        results = stored_results(owld)
        found = [(result["exponent"], verdict(result)) for result in results]
        assert found == right if promised else found in ([], right[:1], right)
        assert promised != "finished" or results == reported
        if results:
            assert results[0]["proof"]["md5"] == reported[0]["proof"]["md5"]
            assert (owld.state / "finished/1/proof").stat().st_size > 0
            assert "prime-1" in os.listdir(owld.state / "notices")
