"""owld selftest --report."""

import re
import socket

UUID = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"


def report(owld, check):
    done = owld.owld("selftest", "--report", check=check)
    assert done.stderr == ""
    assert len(done.stdout.splitlines()) < 90
    return done.stdout


def test_a_report_has_the_device_its_checks_plans_and_speeds(owld):
    page = report(owld, check=0)
    assert re.match(r"owld \d\S+ on Linux", page)
    assert re.search(r"Device 0: .+\n  driver \d.*; family CPU", page)
    for arithmetic in "fp64", "integer":
        assert re.search(rf"ok +{arithmetic} +PRP M22039", page)
        assert re.search(rf"speed +{arithmetic} +PRP M22039 +[\d.]+ .s/it.*\n  plan +\w+/", page)
        assert re.search(rf"speed +{arithmetic} +TF .* GHzd/d", page)
    assert " passed, 0 failed" in page


def test_a_report_has_the_build_log_but_nothing_personal(owld):
    host, home = socket.gethostname(), "/srv/homes/Ann Lee"
    owld.env["HOME"] = home
    owld.fault("cards", "a")
    owld.fault("builds", f"#error first\n#error seen on {host} in {home}/owl, card {UUID}\n")
    page = report(owld, check=1)
    assert re.search(r"FAILED +integer +PRP M147800021 .* cannot build a kernel", page)
    assert page.count("seen on <host> in <path>, card <uuid>") >= 1
    for secret in host, "Lee", UUID, "/tmp/", "c1:00.0":
        assert secret not in page


def test_a_driver_that_crashes_still_leaves_a_report(owld):
    owld.fault("builds", "crash")
    page = report(owld, check=1)
    assert "  driver " in page
    assert "The next check did not end: Aborted" in page


def test_a_report_says_why_there_is_no_device(owld, tmp_path):
    owld.env["OCL_ICD_VENDORS"] = str(tmp_path)
    page = report(owld, check=1)
    assert "No GPU shows. " in page and "no OpenCL device" in page


def test_a_report_is_not_json(owld):
    assert "not both" in owld.owld("selftest", "--report", "--json", check=2).stderr
