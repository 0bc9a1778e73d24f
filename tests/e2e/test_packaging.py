"""What `cmake --install`, the package and the archive hold, and that it works away from here."""

import json
import re
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT

PROGRAMS = ["owld", "owlctl"]


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def commands_of(program):
    return re.findall(r"^  ([a-z][a-z-]*) ", output(BUILD / program, "--help"), re.M)


def assert_installed(owld, prefix):
    line = output(prefix / "bin/owld", "run", "127", env=owld.env, cwd="/")
    assert json.loads(line)["status"] == "P"
    for name in [
        "bin/owlctl",
        "lib/systemd/system/owld.service",
        "lib/sysusers.d/owld.conf",
        "share/bash-completion/completions/owlctl",
        "share/doc/owld/conf/owld.conf",
        "share/man/man1/owld.1",
    ]:
        assert (prefix / name).is_file()


def test_an_installation_runs_and_its_unit_is_sound(owld, tmp_path):
    output("cmake", "--install", BUILD, "--prefix", "/usr", env=owld.env | {"DESTDIR": tmp_path})
    assert_installed(owld, tmp_path / "usr")
    assert not (tmp_path / "etc").exists()

    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is absent")
    unit = tmp_path / "usr/lib/systemd/system/owld.service"
    unit.write_text(
        re.sub(r"^(Exec\w+=)owl", rf"\1{tmp_path}/usr/bin/owl", unit.read_text(), flags=re.M)
    )
    assert "owld" not in output(
        "systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT
    )

    (tmp_path / "etc").mkdir()
    plan = output("systemd-sysusers", "--dry-run", "--root", tmp_path, stderr=subprocess.STDOUT)
    assert "Creating user 'owld'" in plan


def test_the_debian_package_runs(owld, tmp_path):
    output("cpack", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("owld_*.deb")
    assert "libuv1" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--raw-extract", package, tmp_path / "root")
    assert_installed(owld, tmp_path / "root/usr")
    assert (tmp_path / "root/etc/owld/owld.conf").is_file()


def glibc_needed(*files):
    return max(
        int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", output("objdump", "-p", *files))
    )


def test_the_archive_runs_anywhere_and_takes_only_glibc_from_its_host(owld, tmp_path):
    if not (BUILD / "packaging/owld_for_archive").exists():
        pytest.skip("this build has sanitizers, or found no static primesieve or libstdc++")
    said = output(ROOT / "packaging/archive", BUILD, "owld-test")
    assert re.search(r"needs glibc 2\.\d+", said)
    archive = BUILD / "owld-test.tar.gz"
    output("tar", "-xf", archive, "-C", tmp_path)
    archive.unlink()
    top = (tmp_path / "owld-test").rename(tmp_path / "any where")
    assert_installed(owld, top)
    for program in PROGRAMS:
        found = re.findall(r"(\S+)\.so\S* => (.+)", output("ldd", top / "bin" / program))
        from_host = {name for name, path in found if not path.startswith(str(top))}
        assert len(found) > len(from_host)
        assert from_host <= {"libc", "libm", "libresolv"}
    assert glibc_needed(top / "bin/owld") <= glibc_needed(BUILD / "owld")
    assert (top / "share/doc/owld/licences/libprimesieve-dev").is_file()

    # A driver must find the host's C++ runtime, and no part of ours.
    assert not [*top.rglob("libstdc++*"), *top.rglob("libgcc_s*")]
    exported = output("nm", "--dynamic", "--defined-only", top / "bin/owld")
    assert not re.findall(r" (?:_Z|__cxa_|__gxx_|_Unwind_)\w+", exported)

    # The primes of P-1 come from primesieve. 193707720 = 2^3 * 3^3 * 5 * 67 * 2677.
    line = output(top / "bin/owld", "run", "Pminus1=1,2,67,-1,100,3000", env=owld.env, cwd="/")
    assert json.loads(line)["factors"] == ["193707721"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_manuals_name_every_command_and_option(program):
    page = (ROOT / f"packaging/man/{program}.1").read_text().replace("\\-", "-")
    manual = (ROOT / "docs/commands.md").read_text()
    commands = commands_of(program)
    assert len(commands) >= 5
    for command in commands:
        assert f".It Cm {command}" in page
        assert re.search(rf"`(owld )?{command}\b", manual)
    for args in [[], *([command] for command in commands)]:
        usage = output(BUILD / program, *args, "--help")
        for option in re.findall(r"^  --([a-z0-9-]+)", usage, re.M):
            assert f"Fl -{option}" in page
            assert f"--{option}" in manual


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_in_the_manual_lead_somewhere():
    pages = set(ROOT.glob("docs/**/*.md"))
    linked, broken = set(), []
    for page in [ROOT / "README.md", *pages]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = (page.parent / (name or page.name)).resolve()
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
            if target != page:
                linked.add(target)
    assert broken == []
    assert pages - linked == set()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("owlctl re", "remove results resume reload"),
        ("owlctl --json stop --a", "--after-job"),
        ("owld bench --transform i", "integer"),
        ("owld --u", "--until-done"),
    ],
)
def test_completion(typed, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _owld_complete "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}" """
    program, *words = typed.split()
    completion = ROOT / "packaging/completion.bash"
    assert output("bash", "-c", script, completion, BUILD / program, *words).strip() == offered
