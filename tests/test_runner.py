"""Running jobs on other people's computers."""

import copyreg
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig import modules_loaded_by, write_wav

from bearingdx import BearingdxError, runner
from bearingdx.dsp.threads import in_threads


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    asked = []
    monkeypatch.setenv("OMP_NUM_THREADS", "96")
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(runner, "ProcessPoolExecutor", lambda n, *_, **__: asked.append(n) or ThreadPoolExecutor(1))
    assert dict(runner.run_jobs(abs, [-1, -2], processes=True)) == {0: 1, 1: 2} and asked == [61]


@pytest.mark.parametrize(
    ("nodes", "gpu", "reserved"),
    [
        ([{"CPU": 64}, {"CPU": 4, "GPU": 2}], True, (4, 1)),
        ([{"CPU": 64}, {"CPU": 4, "GPU": 2}], False, (8, 0)),
        ([{"CPU": 2}], True, (2, 0)),
    ],
)
def test_a_job_reserves_what_one_node_can_give(nodes, gpu, reserved):
    assert tuple(runner._reservation(nodes, 8, gpu).values()) == reserved


def test_ray_jobs_get_a_gpu_on_request_and_paths_of_no_system(monkeypatch):
    """The cluster only declares a GPU, which is enough to see what Ray hands out."""
    ray = pytest.importorskip("ray")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps the node on 127.0.0.1
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delitem(copyreg.dispatch_table, type(Path()), raising=False)
    ray.init(
        "local",
        num_cpus=1,
        num_gpus=1,
        include_dashboard=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
    )
    try:
        for gpu, visible in ((False, ""), (True, "0")):
            done = runner.run_jobs(
                lambda path: (path.name, os.environ["CUDA_VISIBLE_DEVICES"]), [Path("a/b.wav")], ray="auto", gpu=gpu
            )
            assert list(done) == [(0, ("b.wav", visible))]
        sent = ray.cloudpickle.dumps(Path("a/b.wav"))
    finally:
        ray.shutdown()
    assert type(Path()).__name__.encode() not in sent


def test_workers_do_not_run_the_callers_script_again(tmp_path):
    (script := tmp_path / "unguarded.py").write_text(
        "from bearingdx.runner import run_jobs\nprint(sorted(run_jobs(abs, [-1, -2], processes=True)))"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, script], text=True, env=environment) == "[(0, 1), (1, 2)]\n"


def test_a_worker_that_dies_is_one_line_of_error(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(BearingdxError, match="worker process died"):
        list(runner.run_jobs(os._exit, [1], processes=True))


def test_threads_keep_the_order_may_nest_and_stop_at_an_error(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert in_threads(lambda n: sum(in_threads(abs, range(n))), range(40)) == [sum(range(n)) for n in range(40)]
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.01)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        in_threads(work, [0, 0, *range(1, 200)])
    time.sleep(0.05)
    assert len(begun) < 100


def test_diagnosing_loads_nothing_of_the_models(tmp_path):
    loaded = modules_loaded_by("diagnose", write_wav(tmp_path / "a.wav", "ball"))[1]
    assert "bearingdx.runner" in loaded and not {"bearingdx.models.registry", "scipy.fft"} & loaded
