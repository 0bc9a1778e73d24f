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
    coherent: str  # a global read that cannot be answered by L1
    local_work: str  # an access to local memory, or a barrier
    loop_label: str = r"(?m)^(\S+):"  # where a branch back makes a loop


NVIDIA = Dialect(
    comment=r"//.*",
    instruction=r"\s+/\*[0-9a-f]+\*/",
    padding=r"\bNOP\b",
    branch=r"\bBRA\b.*`\((\S+)\)",
    global_read=r"\b(LDG|LD|ATOMG|ATOM)\.",
    coherent=r"\.STRONG\.(GPU|SYS)",
    local_work=r"\b(LDS|STS|ATOMS|LDGSTS|BAR)\b",
)

INTEL = Dialect(
    comment=r"//.*",
    instruction=r"[\s(].*[a-z]",
    padding=r"\b(sync\.)?nop\b",
    branch=r"\b(?:jmpi|while|goto\.b)\b.*\s(\w+)\s*(?:\{.*)?$",
    global_read=r"\b(load|atomic(?!_store))\w*\.ugm",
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
        coherent=rf"_atomic|\b{marks}\b",
        local_work=r"\b(ds_|s_barrier)",
        # This compiler also branches back from blocks that it has only moved out of the way.
        loop_label=r"(?m)^(\S+):(?:.*\n\s+;)?.*Loop",
    )


def having(pattern, lines):
    return [line for line in lines if re.search(pattern, line)]


class Listing:
    def __init__(self, text, dialect):
        self.dialect = dialect
        self.instructions = []
        self.loops = []  # the instructions from a label to a branch back to it
        labels, loop_labels = {}, set(re.findall(dialect.loop_label, text))
        for line in re.sub(dialect.comment, "", text).splitlines():
            if label := re.match(r"(\S+):", line):
                labels[label[1]] = len(self.instructions)
            elif re.match(dialect.instruction, line) and not re.search(dialect.padding, line):
                self.instructions.append(" ".join(line.split()))
                branch = re.search(dialect.branch, line.rstrip())
                if branch and branch[1] in labels and branch[1] in loop_labels:
                    self.loops.append(self.instructions[labels[branch[1]] :])

    def is_wait(self, loop):
        """It does no local work, and has a coherent read, if only of the flag that ends waits."""
        reads = having(self.dialect.global_read, loop)
        return having(self.dialect.coherent, reads) and not having(self.dialect.local_work, loop)

    def has_working_loops(self):
        """Loops of a few instructions only copy a table, or are never reached."""
        return any(len(loop) > 10 and not self.is_wait(loop) for loop in self.loops)

    def polls(self):
        waits = [loop for loop in self.loops if self.is_wait(loop)]
        return {line for loop in waits for line in having(self.dialect.global_read, loop)}

    def cached_polls(self):
        polls = self.polls()
        return sorted(polls - set(having(self.dialect.coherent, polls)))
