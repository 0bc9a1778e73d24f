"""Temperature, power and energy, and the rests that a card takes."""

import time

import pytest
from harness import expected, read_record, verdict, wait_for


def test_readings_reach_status_and_the_metrics(owld):
    owld.fit_sensors("abc", celsius=71, milliwatts=312_500, megahertz=1980).start()
    wait_for(lambda: owld.gpu()["joules"])
    readings = [(gpu["celsius"], gpu["watts"], gpu["megahertz"]) for gpu in owld.status()["gpus"]]
    assert readings == [(71, 312.5, 1980), (71, 312.5, 1980), (None, None, None)]
    assert "GPU 0     71 C, 312 W, 1980 MHz, 0.00 kWh\n" in owld.ctl("status").stdout
    metrics = owld.request("metrics")["text"]
    assert 'owld_gpu_temperature_celsius{gpu="0"} 71\n' in metrics
    assert 'owld_gpu_clock_hertz{gpu="0"} 1980000000\n' in metrics
    assert 'owld_gpu_power_watts{gpu="2"}' not in metrics


def test_a_job_is_charged_the_energy_of_its_time_on_the_card(owld):
    owld.fit_sensors("a", counter=200_000).fault("gpu 0", "slow")
    owld.start()
    wait_for(lambda: owld.gpu()["watts"] == pytest.approx(200, rel=0.05))
    owld.add(f"PRP={'A' * 32},1,2,2699,-1,60,0")
    owld.drain()
    cost = read_record(owld.state / "finished/1/job")
    assert cost["joules"] == pytest.approx(200 * cost["seconds"], rel=0.3)


def test_readings_go_on_while_a_stop_saves_the_work(owld):
    owld.fit_sensors("a", celsius=71, save="hang").fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    owld.process.terminate()
    wait_for(lambda: owld.status()["stopping"])
    for celsius in (60, 50):  # the first may meet a reading that was under way
        owld.fault("celsius", celsius)
        wait_for(lambda wanted=celsius: owld.gpu()["celsius"] == wanted)
    owld.fault("save", None)
    assert owld.wait() == 0


def test_a_library_that_hangs_holds_up_nothing(owld):
    owld.fit_sensors("a", celsius="hang").start().add(2699)
    assert verdict(owld.drain()[0]) == expected("PRP", 2699)
    owld.stop()


def test_a_hot_card_rests_until_it_is_well_below_its_limit(owld):
    owld.configure(rest_temperature=80, retry_interval="0.1s")
    owld.fit_sensors("a", celsius=79).fault("gpu 0", "slow")
    owld.start().add(19991)
    owld.wait_running()
    owld.fault("celsius", 80)
    wait_for(lambda: "saved at" in owld.log())
    assert "GPU 0 is resting: it is cooling down to 70 C" in owld.ctl("status").stdout
    owld.fault("celsius", 71)
    wait_for(lambda: owld.gpu()["celsius"] == 71)
    assert owld.gpu()["state"] == "resting"
    owld.fault("gpu 0", None)
    owld.fault("celsius", 70)
    assert verdict(owld.drain()[0]) == expected("PRP", 19991)


def test_a_rest_ends_with_its_limit(owld):
    owld.configure(rest_temperature=80, retry_interval="1h")
    owld.fit_sensors("a", celsius=90).start()
    wait_for(lambda: owld.gpu()["state"] == "resting")
    owld.configure(retry_interval="1h")
    owld.request("reload")
    wait_for(lambda: owld.gpu()["state"] == "idle")


def test_a_limit_without_a_thermometer_needs_attention(owld):
    owld.configure(rest_temperature=80)
    owld.fit_sensors("a").start()
    wait_for(lambda: "thermometer-0" in owld.notices())


def set_clock(owld, hour):
    """The daemon's local time is UTC."""
    owld.env["TZ"] = "UTC"
    owld.fault("clock", round(3600 * hour - time.time() % 86400))


def test_a_card_keeps_to_its_hours_and_finish_times_allow_for_them(owld):
    owld.configure(hours="22-6")
    set_clock(owld, 12)
    owld.start().add(19991)
    assert owld.gpu()["state"] == "resting"
    assert 9.5 * 3600 < owld.queue()[0]["eta_seconds"] < 10.5 * 3600
    assert "1 resting" in owld.ctl("status").stdout

    owld.fault("gpu 0", "slow")
    set_clock(owld, 23)
    owld.wait_running()
    set_clock(owld, 7)
    wait_for(lambda: "gpu 0" not in owld.thread_names())
    assert "saved at" in owld.log()
    owld.fault("gpu 0", None)
    owld.configure()
    owld.request("reload")
    assert verdict(owld.drain()[0]) == expected("PRP", 19991)


def test_registration_tells_the_hours(owld, server):
    owld.join(server, hours="22-6").start().request("sync")
    assert server.seen("uc")[0].query["h"] == "8"
