"""RDMA ports at the passive level, on the synthetic server."""

import json
import os
import shutil
import time

import pytest
from machine import gpu_bus

ALL = [f"mlx5_{index}" for index in range(8)]
DOWN = ("1: DOWN", "2: Polling", 10)
PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06"


def card_address(index):
    return f"0000:{gpu_bus(index) + 1:02x}:00.0"


def saved(server, tmp_path, name="earlier.json"):
    (tmp_path / name).write_text(json.dumps(server.passive(status=0)))
    return tmp_path / name


def test_each_gpu_has_the_port_under_its_switch(server):
    report = server.passive("--strict", status=0)
    assert [gpu["nearest_port"] for gpu in report["node"]["gpus"]] == ALL and report["unchecked"] == []


@pytest.mark.parametrize(("down", "fails"), [(1, True), (3, True), (4, False), (8, False)])
def test_a_port_that_never_came_up_fails_only_where_most_are_up(server, down, fails):
    for index in range(down):
        server.set_port(index, *DOWN)
        server.card(index, port__lid="0xffff")
    report = server.passive()
    assert report.parts() == ([("fail", "network.port_down", ALL[:down], "service")] if fails else [])
    assert report.unseen() == ([] if fails else [("network ports", [])])


@pytest.mark.parametrize(
    "past", ["port__lid", "port__counters__link_downed", "port__counters__port_rcv_data", "net__carrier_up_count"]
)
def test_ports_that_have_been_up_fail(server, past):
    for index in range(8):
        server.set_port(index, *DOWN)
        server.card(index, **{past: 3})
    assert server.passive(status=1).parts() == [("fail", "network.port_down", ALL, "service")]


def test_a_port_that_is_a_setting_sends_nobody_to_the_machine(server):
    server.set_port(1, "2: INIT")
    assert server.passive().parts() == [("warn", "network.port_down", ["mlx5_1"], "fix_software")]
    server.set_port(1, *DOWN)
    for index in range(8):
        server.card(index, port__link_layer="Ethernet", net__flags="0x1002" if index == 1 else "0x1003")
    assert server.passive().parts() == [("fail", "network.port_down", ["mlx5_1"], "fix_software")]


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"port__rate": "200 Gb/sec (2X NDR)"}, ("network.port_slow", "service")),
        ({"port__counters__link_downed": 49}, ("network.port_flaps", "service")),
        ({"net__carrier_down_count": 50}, ("network.port_flaps", "service")),
        ({"port__counters__symbol_error": 65535}, ("network.port_errors", "service")),
        ({"device__current_link_speed": "16.0 GT/s PCIe"}, ("network.card_link", "service")),
        ({"device__current_link_width": 8}, ("network.card_link", "service")),
        ({"fw_ver": "28.1.1"}, ("network.firmware", "fix_software")),
        ({"net__mtu": 1500}, ("network.mtu", "fix_software")),
        ({"port__counters__link_downed": 2, "port__counters__port_xmit_wait": 10**12}, None),
        ({"board_id": "OTHER", "fw_ver": "22.1.1", "port__rate": "100 Gb/sec (4X EDR)"}, None),
        ({"port__state": "1: DOWN", "port__phys_state": "3: Disabled", "device__physfn": ""}, None),
        ({"port__state": b"\xff", "port__rate": "fast", "fw_ver": b"\xfe\0", "net__mtu": "9k"}, None),
        ({"port__counters__link_downed": "9" * 30, "port__counters__symbol_error": "N/A (no PMA)"}, None),
    ],
)
def test_one_odd_card_is_named(server, files, found):
    for index in range(8):
        server.card(index, board_id="BOARD", fw_ver="28.41.1000", net__mtu=4092)
    server.card(6, **files)
    assert server.passive().parts() == ([("warn", found[0], ["mlx5_6"], found[1])] if found else [])


def test_a_slower_slot_is_no_fault(server):
    server.set(card_address(2), "current_link_speed", "16.0 GT/s PCIe")
    server.set(f"0000:{gpu_bus(2) - 1:02x}:01.0", "max_link_speed", "16.0 GT/s PCIe")
    assert server.passive("--strict", status=0).codes("info") == ["network.card_link"]


@pytest.mark.parametrize(
    ("counter", "count", "found"),
    [
        ("link_downed", 1, [("fail", "network.port_flaps")]),
        ("symbol_error", 50, [("fail", "network.port_errors")]),
        ("link_error_recovery", 9, [("warn", "network.port_errors")]),
        ("symbol_error", 1, []),
    ],
)
def test_counters_that_grow_under_load(lone, counter, count, found):
    lone.card(0, **{f"port__counters__{counter}": 0})
    report = lone.load(lambda: lone.card(0, **{f"port__counters__{counter}": count}))
    assert [finding[:2] for finding in report.parts()] == found


def test_the_kernel_log_and_a_failed_probe(server):
    server.log(f"mlx5_core {card_address(1)}: Detected insufficient power on the PCIe slot (27W).")
    server.log(f"mlx5_core {card_address(2)}: poll_health:819:(pid 0): device's health compromised", hours_ago=99)
    assert server.passive().parts() == []
    server.log(f"mlx5_core {card_address(3)}: poll_health:803:(pid 0): Fatal error 1 detected")
    shutil.rmtree(server.root / "sys/class/infiniband/mlx5_4")
    (server.root / f"sys/bus/pci/devices/{card_address(4)}/driver").unlink()
    assert [finding[2] for finding in server.passive(status=1).parts()] == [["mlx5_3"], [card_address(4)]]


@pytest.mark.parametrize(
    ("module", "kernel", "peer_memory", "works"),
    [
        (PROPRIETARY, "6.8.0", False, False),
        (PROPRIETARY, "6.8.0", True, True),
        (PROPRIETARY.replace("x86_64", "Open"), "6.8.0", False, True),
        (PROPRIETARY.replace("x86_64", "Open"), "5.4.0", False, False),
    ],
)
def test_gpudirect_needs_peer_memory_or_dma_buf(server, module, kernel, peer_memory, works):
    server.write("proc/driver/nvidia/version", module)
    server.write("proc/sys/kernel/osrelease", kernel)
    if peer_memory:
        server.write("sys/module/nvidia_peermem/version", "1")
    assert server.passive().codes() == ([] if works else ["network.no_gpudirect"])


def test_a_card_that_hangs_costs_its_own_facts(server):
    server.card(3, port__counters__link_downed=0)
    os.mkfifo(server.root / "sys/class/infiniband/mlx5_3/ports/1/counters/symbol_error")
    server.set_port(5, *DOWN)
    start = time.monotonic()
    assert [finding[2] for finding in server.passive("--timeout", "4s").parts()] == [["mlx5_5"], ["mlx5_3"]]
    assert time.monotonic() - start < 20


def test_the_order_and_the_baseline_know_what_should_be_up(server, gpuvet, tmp_path):
    earlier = saved(server, tmp_path)
    order = tmp_path / "order.toml"
    order.write_text(gpuvet("expect", earlier).stdout)
    assert "[network]\nports = 8\nrate_gbps = 400\n" in order.read_text()
    server.passive("--expect", order, "--baseline", earlier, "--strict", status=0)
    for index in range(8):
        server.set_port(index, rate=200)
    assert server.passive().parts() == []
    assert server.passive("--expect", order).parts() == [("fail", "order.network", ALL, "service")]
    assert server.passive("--baseline", earlier).parts() == [("fail", "baseline.port", ALL, "service")]


def test_a_lost_card_is_found_by_its_address_though_names_shift(server, tmp_path):
    earlier, cards = saved(server, tmp_path), server.root / "sys/class/infiniband"
    shutil.rmtree(cards / "mlx5_6")
    (cards / "mlx5_7").rename(cards / "mlx5_6")
    assert server.passive("--baseline", earlier).parts() == [("fail", "baseline.port", [card_address(6)], "service")]


def test_a_report_of_the_first_release_keeps_its_port_findings(server, gpuvet):
    server.set_port(2, rate=100)
    report = server.passive()
    report["version"] = "0.1.0"
    del report["node"]["limits"]
    report["results"] = [result for result in report["results"] if result["check"] in ("health", "software")]
    report["request"]["checks"] = ["health", "software"]
    assert gpuvet.report("report", "-", input=json.dumps(report)).codes() == ["network.port_slow"]
