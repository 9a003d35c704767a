"""The rules over time."""

import random
import re

import pytest
from machine import gpu_address, gpu_uuid
from story import Story


@pytest.fixture
def story(tmp_path, gpuvet):
    return Story(tmp_path, gpuvet)


@pytest.fixture
def database(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def judged(gpuvet, story, database):
    return lambda *more: gpuvet.report("history", database, "--add", *story.files, *more)


def live(story, database, *flags):
    return story.gpuvet.report("run", "--level", "passive", "--history", database, *story.flags(), *flags)


@pytest.mark.parametrize(
    ("days", "offends"), [((9, 3), False), ((70, 40, 3), False), ((29, 9, 3), True), ((200, 190, 180), True)]
)
def test_three_episodes_in_a_month_make_an_offender_for_good(story, judged, gpuvet, days, offends):
    for ago in days:
        story.episode(ago, 2)
    story.look(1)
    wanted = [("fail", "history.offender", [gpu_uuid(2)], "replace")] * offends
    assert judged().alarms() == gpuvet.report("compare", story.folder).alarms() == wanted


def test_the_remedy_rises_and_a_reboot_counts_with_no_clean_run(story, judged):
    story.gpus[1]["TotalEccErrors:1:0"] = 2
    remedies = []
    for ago in (9, 6, 3):
        story.reboot(ago)
        story.look(ago - 1)
        story.look(ago - 2)
        remedies.append(judged()["remedy"])
    assert remedies == ["reset_gpu", "service", "replace"]


def test_an_offender_fails_only_runs_that_look_at_it_until_it_is_cleared(story, judged, database, gpuvet, tmp_path):
    for ago in (9, 6, 3):
        story.episode(ago, 2)
    judged()
    assert live(story, database, "--gpus", "0,1").codes() == []
    assert live(story, database, "--out", tmp_path / "run").codes() == ["history.offender"]
    assert gpuvet.report("report", tmp_path / "run").codes() == ["history.offender"]
    assert (tmp_path / "run/report.html").read_text().count('<rect class="fail"') == 3
    assert "x--x" not in gpuvet("history", database).stdout and "x" in judged()["hosts"][0]["parts"][2]["days"]
    assert gpuvet("history", database, "--clear", "GPU-none").returncode == 2
    assert gpuvet("history", database, "--clear", gpu_address(2)).returncode == 0
    assert judged().codes() == live(story, database).codes() == []


@pytest.mark.parametrize(
    ("code", "days", "episodes"), [(119, [5], 1), (119, [5, 4.99, 4.98], 1), (119, [9, 7, 5], 3), (13, [9, 7, 5], 0)]
)
def test_a_line_of_the_log_counts_once_though_no_run_saw_it_fresh(story, judged, code, days, episodes):
    for ago in days:
        story.xid(ago, gpu_address(0), code)
        story.look(min(days) - 1.5 if episodes == 1 else ago - 1.5)
    for step in range(3):
        story.look(3 - step / 10, clock=-40 * (step == 1))
    assert len(judged()["hosts"][0]["parts"][0]["episodes"]) == episodes


def test_a_fault_under_load_stands_until_a_run_as_deep(story, judged):
    def tested(errors):
        def change(report):
            metrics = [
                {"name": "covered", "value": 99, "unit": "%"},
                {"name": "errors", "value": errors, "unit": "count", "better": "lower"},
            ]
            report["results"].append({"check": "memory.integrity", "gpus": [gpu_uuid(0)], "metrics": metrics})
            report["request"]["level"] = "quick"

        return change

    story.look(3, change=tested(5))
    story.reboot(2.5)
    story.look(2)
    assert judged().alarms() == [("fail", "history.untested", [gpu_uuid(0)], "replace")]
    story.look(1, change=tested(0))
    assert judged().alarms() == []


def test_a_past_follows_its_gpu_to_another_host(story, judged, tmp_path, gpuvet):
    for ago in (9, 6, 3):
        story.episode(ago, 2)
    other = Story(tmp_path / "other", gpuvet, 1, "node-8")
    other.gpus[0]["UUID"], story.gpus[2]["UUID"] = gpu_uuid(2), gpu_uuid(50)
    story.look(1)
    other.look(1)
    assert [(f["code"], f["gpus"], f["hosts"]) for f in judged(*other.files)["findings"]] == [
        ("history.offender", [gpu_uuid(2)], ["node-8"])
    ]


def test_a_past_follows_its_gpu_through_many_host_names(judged, tmp_path, gpuvet):
    pods = [Story(tmp_path / f"pod-{number}", gpuvet, 1, f"pod-{number}") for number in range(4)]
    for pod, ago in zip(pods, (9, 6, 3), strict=False):
        pod.episode(ago, 0)
    pods[-1].look(1)
    findings = judged(*[file for pod in pods for file in pod.files])["findings"]
    assert [finding["hosts"] for finding in findings if finding["code"] == "history.offender"] == [["pod-3"]]


@pytest.mark.parametrize(("hours", "flaps"), [(3, True), (30, False)])
def test_a_port_that_drops_five_times_in_a_day(story, judged, hours, flaps):
    for count in range(7):
        story.machine.card(1, port__counters__link_downed=count)
        story.look(20 - count * hours / 24)
    assert [part[2] for part in judged().parts() if part[1] == "history.flaps"] == [["mlx5_1"]] * flaps


@pytest.mark.parametrize(
    ("fact", "values", "grows"),
    [
        ("TotalEccErrors:0:0", [0, 60_000, 0, 60_000], True),
        ("TotalEccErrors:0:1", [900_000, 900_001, 900_002, 900_003], False),
        ("RemappedRows", [[rows, 0, 0, 0] for rows in (1, 2, 3, 4)], True),
        ("RemappedRows", [[rows, 0, 0, 0] for rows in (5, 5, 6, 6)], False),
    ],
)
def test_counts_that_grow_across_a_reboot(story, judged, fact, values, grows):
    for number, value in enumerate(values):
        if number == 2:
            story.reboot(8.5)
        story.gpus[3][fact] = value
        story.look(10 - number)
    assert [alarm[1:3] for alarm in judged().alarms()] == [("history.errors_grow", [gpu_uuid(3)])] * grows


@pytest.mark.parametrize(("own", "shared", "blamed"), [(3, 0, [1]), (0, 2, []), (0, 4, [0, 1, 2, 3])])
def test_heat_that_rises_month_by_month(story, judged, own, shared, blamed):
    for month in range(5):
        for index, gpu in enumerate(story.gpus):
            gpu["Temperature:0"] = 33 + month * (shared + own * (index == 1))
        story.look(130 - 31 * month)
    assert [gpu for alarm in judged().alarms() for gpu in alarm[2]] == [gpu_uuid(index) for index in blamed]


@pytest.mark.parametrize(("rates", "drifts"), [([760, 750, 720, 670, 660], True), ([760, 750, 760, 755, 660], False)])
def test_a_figure_that_has_fallen_on_two_days(story, judged, rates, drifts):
    for week, rate in enumerate(rates):
        metrics = [{"name": "bf16", "value": rate, "unit": "TFLOP/s", "better": "higher"}]
        result = {"check": "compute.tensor", "gpus": [gpu_uuid(0)], "metrics": metrics}
        story.look(40 - 7 * week, change=lambda report, result=result: report["results"].append(result))
    assert judged().codes() == ["history.drift"] * drifts


def test_a_part_that_is_gone_and_one_that_is_hidden(story, judged, gpuvet, database):
    story.machine.add_drive(0)
    story.look(3)
    story.machine.remove_gpu(3, from_bus=False)
    story.machine.write(".dockerenv", "")
    story.look(2)
    assert "history.gone" not in judged().codes()
    (story.machine.root / ".dockerenv").unlink()
    for path in (f"bus/pci/devices/{gpu_address(3)}", "bus/pci/devices/0000:d0:00.0", "class/nvme/nvme0"):
        (story.machine.root / "sys" / path).rename(story.folder.parent / path.replace("/", "-"))
    story.look(1)
    assert [(f["gpus"], f["parts"]) for f in judged()["findings"]] == [([gpu_uuid(3)], []), ([], ["nvme0"])]
    for part in ("nvme0", gpu_uuid(3)):
        gpuvet("history", database, "--clear", part)
    assert judged()["verdict"] == "pass"


def test_the_order_of_adding_changes_nothing(story, judged, gpuvet, tmp_path):
    for ago in (9, 6, 3):
        story.gpus[0]["TotalEccErrors:0:1"] += 70_000
        story.episode(ago, 2)
    for seed in range(3):
        files = random.Random(seed).sample(story.files * 2, 2 * len(story.files))
        assert gpuvet.report("history", tmp_path / f"{seed}.db", "--add", *files) == judged()


def test_a_run_is_the_latest_though_the_clock_jumped_back(story, judged, database, gpuvet):
    story.look(1, clock=400)
    judged()
    for failed in (1, 0):
        story.reboot(0.5)
        story.gpus[0]["RemappedRows"] = [0, 0, 0, failed]
        assert (
            live(story, database)["verdict"]
            == gpuvet.report("history", database)["verdict"]
            == ("fail" if failed else "pass")
        )


def test_machines_that_share_a_name_keep_their_own_verdicts(story, gpuvet, tmp_path, database):
    story.gpus[0]["RemappedRows"] = [0, 0, 0, 1]
    story.look(2)
    twin = Story(tmp_path / "twin", gpuvet)
    for index, gpu in enumerate(twin.gpus):
        gpu["UUID"] = gpu_uuid(50 + index)
    twin.look(1)
    files = [*story.files, *twin.files]
    history = gpuvet.report("history", database, "--add", *files, status=1)
    assert history.alarms() == gpuvet.report("compare", *files, status=1).alarms()
    assert [(host["host"], host["verdict"]) for host in history["hosts"]] == [("node-7", "fail"), ("node-7", "pass")]
    assert live(twin, database)["verdict"] == "pass"
    # The same files come from one machine whose GPUs were all replaced.
    assert gpuvet("history", database, "--clear", gpu_uuid(0), "--host", "node-7").returncode == 0


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("failing", [0, 1])
def test_a_date_in_the_future_hides_no_failure(story, gpuvet, database, order, failing):
    for number, clock in enumerate((400, 0)):
        story.reboot(5 - number)
        story.gpus[0]["RemappedRows"] = [0, 0, 0, int(number == failing)]
        story.look(4.5 - number, clock=clock)
    for number in order:
        history = gpuvet.report("history", database, "--add", story.files[number])
    assert history["verdict"] == gpuvet.report("compare", story.folder)["verdict"] == "fail"
    if failing == 1:
        story.gpus[0]["RemappedRows"] = [0, 0, 0, 0]
        story.reboot(2)
        story.look(1)
        assert gpuvet.report("history", database, "--add", story.files[2])["verdict"] == "pass"


def test_every_format_shows_that_the_history_was_not_seen(story, database, gpuvet):
    database.write_text("This is no database. " * 100)
    for form in ("text", "json", "html", "markdown", "csv", "junit", "prometheus", "brief", "line"):
        done = gpuvet("run", "--level", "passive", "--history", database, *story.flags(), "--format", form)
        assert re.search(r'not seen: history|subject(": |=)"history"|,history,.*not seen', done.stdout), form
