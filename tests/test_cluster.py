"""The same numbers on a local cluster of processes, also when a worker dies."""

import os
import signal
import threading
import time

import pandas as pd
import pytest
import xarray as xr

from tests.builders import smooth_samples

distributed = pytest.importorskip("distributed")


def kill_a_busy_worker(client, killed):
    scheduler = client.cluster.scheduler
    pids = client.run(os.getpid)

    def watch():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            if busy := [
                address for address, w in list(scheduler.workers.items()) if len(w.processing) and w.has_what
            ]:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.001)

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


def test_a_cluster_gives_the_same_numbers(grid, dms_model):
    samples = smooth_samples()

    def ensemble():
        model = samples.tracer.fit("y", ["a", "b"], "joint", members=24, validation=None)
        return samples.tracer.predict(model, name="p")

    lazy = grid.chunk(month=1).tracer.predict(dms_model).tracer.flux()
    jobs = [
        (lazy.compute, xr.testing.assert_identical),
        (ensemble, xr.testing.assert_identical),
        (lambda: samples.tracer.search("y", ["a", "b", "c", "position"]), pd.testing.assert_frame_equal),
    ]
    expected = [job() for job, _ in jobs]
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**settings, silence_logs=60) as cluster,
        distributed.Client(cluster) as client,
    ):
        for (job, same), alone in zip(jobs, expected, strict=True):
            client.wait_for_workers(2)
            killed = []
            watcher = kill_a_busy_worker(client, killed)
            same(job(), alone)
            watcher.join()
            assert killed


def test_a_model_is_one_key_in_the_graph(grid, dms_model):
    graph = grid.chunk(month=1).tracer.predict(dms_model).dms.data.dask
    assert len([key for key in graph if "Prediction" in str(key)]) == 1
