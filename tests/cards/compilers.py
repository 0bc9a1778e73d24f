"""Each vendor's compiler, run with no card, and what its listing says of a kernel."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(os.environ.get("OWLD_CARD_TOOLS", Path(__file__).parents[2] / "build/card-tools"))


class CompileError(Exception):
    pass


@dataclass
class Compiled:
    listing: str
    registers: int
    local_memory: int  # bytes that the kernel declares
    spills: int  # bytes of a thread that live in memory for want of registers
    wave: int
    unit_waves: int  # the most on a compute unit, going by registers


def run(command, folder, **variables):
    done = subprocess.run(
        [str(word) for word in command],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        errors = [line for line in done.stdout.splitlines() if re.search("error|fatal", line)]
        raise CompileError("\n".join(errors[:3]) or done.stdout[-500:])
    return done.stdout


def number(pattern, text):
    return int(re.search(pattern, text)[1])


def number_or_zero(pattern, text):
    """For a figure that the compiler leaves out when it is 0."""
    found = re.search(pattern, text)
    return int(found[1]) if found else 0


def clang(kernel, folder, *flags):
    command = ["clang-19", "-x", "cl", "-cl-std=CL1.2", "-O3", "-S", "-o", "-", "kernel.cl"]
    options = [word for word in kernel["options"].split() if not word.startswith("-cl-nv-")]
    return run([*command, *flags, *options], folder)


def nvidia(card, kernel, folder):
    """The driver's own front end cannot be had, so clang writes the PTX that ptxas assembles."""
    name, target = kernel["name"], card["architecture"]
    flags = ["-target", "nvptx64--nvidiacl", "-march=sm_75", "-nocudalib", "-ffp-contract=fast"]
    for flag in "-mlink-builtin-bitcode", "/usr/lib/clc/nvptx64--nvidiacl.bc":
        flags += ["-Xclang", flag]
    ptx = clang(kernel, folder, *flags)
    ptx = re.sub(r"\.version .*\n\.target .*", f".version 8.8\n.target {target}", ptx)
    (folder / "kernel.ptx").write_text(ptx)

    limit = f"-maxrregcount={kernel['register_limit']}"
    log = run(
        [TOOLS / "bin/ptxas", "-v", f"-arch={target}", limit, "-e", name, "kernel.ptx"], folder
    )
    registers = number(r"Used (\d+) registers", log)
    # Each quarter of a multiprocessor has its own registers, and gives them out in eights.
    quarter = card["unit_registers"] // 4 // card["wave"]
    return Compiled(
        listing=run([TOOLS / "bin/nvdisasm", "-c", "elf.o"], folder),
        registers=registers,
        local_memory=number_or_zero(r"(\d+) bytes smem", log),
        spills=number(r"(\d+) bytes stack frame", log),
        wave=card["wave"],
        unit_waves=4 * (quarter // (-(-registers // 8) * 8)),
    )


def amd(card, kernel, folder):
    flags = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={card['architecture']}"]
    text = clang(kernel, folder, *flags, f"--rocm-device-lib-path={TOOLS}/lib/amdgcn/bitcode")
    text = text[text.index(f"\n{kernel['name']}:") :]
    code, notes = text.split(".Lfunc_end", 1)
    return Compiled(
        listing=code,
        registers=number(r"; NumVGPRsForWavesPerEU: (\d+)", notes),
        local_memory=number(r"; LDSByteSize: (\d+)", notes),
        spills=number(r"; ScratchSize: (\d+)", notes),
        wave=card["wave"],
        unit_waves=4 * number(r"; Occupancy: (\d+)", notes),
    )


def intel(card, kernel, folder):
    command = [TOOLS / "intel/usr/bin/ocloc", "compile", "-device", "acm-g10", "-file", "kernel.cl"]
    run(
        [*command, "-options", kernel["options"]],
        folder,
        LD_LIBRARY_PATH=TOOLS / "intel/usr/lib/x86_64-linux-gnu",
        IGC_ShaderDumpEnable=1,
        IGC_DumpToCustomDir=folder,
    )
    # A kernel is tried at several widths, and again (as "_1") if it spills. What is kept of it is
    # summed up in a .cos file.
    for summary in folder.glob("*.cos"):
        notes = summary.read_text()
        if f"Kernel Name: {kernel['name']}\n" not in notes:
            continue
        attempt = summary.name[summary.name.index("_simd") :].replace(".cos", ".asm")
        listing = min(folder.glob(f"*{attempt}")).read_text()
        wave = number(r"_simd(\d+)_", attempt)
        wave_registers = number(r"numGRF=(\d+)", listing) * card["wave"]
        return Compiled(
            listing=listing,
            registers=wave_registers // wave,
            local_memory=number_or_zero(r"TotalInlineLocalMemorySize = (\d+)", notes),
            spills=number_or_zero(r"//\.spill size (\d+)", listing) // wave,
            wave=wave,
            unit_waves=card["unit_registers"] // wave_registers,
        )
    raise CompileError(f"ocloc left no listing of {kernel['name']}")


COMPILERS = {"nvidia": nvidia, "amd": amd, "intel": intel}
