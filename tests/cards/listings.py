"""Reads the instructions and loops out of a listing of machine code."""

import re
from dataclasses import dataclass


@dataclass
class Dialect:
    """Patterns for the lines of one vendor's listings."""

    comment: str
    instruction: str
    padding: str  # instructions that do no work
    branch: str  # its group is the label
    global_read: str
    global_write: str
    coherent: str  # a global read that cannot be answered by L1
    local_work: str  # an access to local memory, or a barrier


NVIDIA = Dialect(
    comment=r"//.*",
    instruction=r"\s+/\*[0-9a-f]+\*/",
    padding=r"\bNOP\b",
    branch=r"\bBRA\b.*`\((\S+)\)",
    global_read=r"\b(LDG|LD|ATOMG|ATOM)\.",
    global_write=r"\b(STG|ST)\.",
    coherent=r"\.STRONG\.(GPU|SYS)",
    local_work=r"\b(LDS|STS|ATOMS|LDGSTS|BAR)\b",
)

INTEL = Dialect(
    comment=r"//.*",
    instruction=r"[\s(].*[a-z]",
    padding=r"\b(sync\.)?nop\b",
    branch=r"\b(?:jmpi|while|goto\.b)\b.*\s(\w+)\s*(?:\{.*)?$",
    global_read=r"\b(load|atomic)\w*\.ugm",
    global_write=r"\bstore\w*\.ugm",
    coherent=r"\batomic|\.uc\.\w+ ",
    local_work=r"\.slm\b|send\.gtwy",
)


def dialect_of(card):
    """AMD's marks are those of the memory model in LLVM's guide to its back end."""
    if card["vendor"] != "amd":
        return {"nvidia": NVIDIA, "intel": INTEL}[card["vendor"]]
    marks = {"gfx942": "sc1", "gfx1030": "glc dlc"}.get(card["architecture"], "glc")
    return Dialect(
        comment=r";.*",
        instruction=r"\t[a-z]",
        padding=r"\bs_(nop|waitcnt\w*|delay_alu|clause)\b",
        branch=r"\bs_c?branch\w* (\S+)",
        global_read=r"\b(global|flat|s)_(load|atomic)",
        global_write=r"\b(global|flat)_store",
        coherent=rf"_atomic|\b{marks}\b",
        local_work=r"\b(ds_|s_barrier)",
    )


def having(pattern, lines):
    return [line for line in lines if re.search(pattern, line)]


class Listing:
    def __init__(self, text, dialect):
        self.dialect = dialect
        self.instructions = []
        self.loops = []  # the instructions from a label to a branch back to it
        labels = {}
        for line in re.sub(dialect.comment, "", text).splitlines():
            if label := re.match(r"(\S+):", line):
                labels[label[1]] = len(self.instructions)
            elif re.match(dialect.instruction, line) and not re.search(dialect.padding, line):
                self.instructions.append(" ".join(line.split()))
                branch = re.search(dialect.branch, line.rstrip())
                if branch and branch[1] in labels:
                    self.loops.append(self.instructions[labels[branch[1]] :])

    def is_wait(self, loop):
        """It reads global memory, and stores nothing but perhaps that it has given up."""
        reads = len(having(self.dialect.global_read, loop))
        writes = len(having(self.dialect.global_write, loop))
        return reads > 2 * writes and not having(self.dialect.local_work, loop)

    def has_working_loops(self):
        """A kernel may end in a branch to itself, which is never reached."""
        return any(len(loop) > 1 and not self.is_wait(loop) for loop in self.loops)

    def polls(self):
        waits = [loop for loop in self.loops if self.is_wait(loop)]
        return {line for loop in waits for line in having(self.dialect.global_read, loop)}

    def cached_polls(self):
        polls = self.polls()
        return sorted(polls - set(having(self.dialect.coherent, polls)))
