"""The manual's SLURM example, with the real dask-jobqueue and mocks of SLURM's commands."""

import os
import sys

import dask
import pytest
from pandas.testing import assert_frame_equal
lazy from dask_jobqueue import SLURMCluster

from cooplab.batch import run_sweep
from cooplab.batch.execution import dask_pool
from support.slurm import LocalSlurm

DEFINITION = {"model": "punishment", "fixed": {"size": 4, "rounds": 10}, "vary": {"cost": list(range(8))}}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
def test_sweep_continues_after_its_jobs_reach_their_wall_time(working_directory, monkeypatch, shared_worker):
    slurm, messages = LocalSlurm(working_directory / "slurm"), []
    monkeypatch.setenv("PATH", str(slurm.directory), prepend=os.pathsep)
    monkeypatch.setattr(dask_pool, "FIRST_WARNING_SECONDS", 0)
    monkeypatch.setattr(dask_pool.logger, "warning", messages.append)

    def terminate_first_job(progress):
        if progress.finished_count and slurm.count_submitted_jobs() == 1:
            slurm.kill_jobs()

    local_options = {
        "scheduler_options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        "worker_extra_args": ["--host", "127.0.0.1", "--no-dashboard"],
        "local_directory": str(working_directory),
    }
    try:
        with (
            dask.config.set({"distributed.deploy.lost-worker-timeout": "1s"}),
            SLURMCluster(cores=1, processes=1, memory="2GB", walltime="04:00:00", **local_options) as cluster,
        ):
            cluster.adapt(minimum_jobs=1, maximum_jobs=1)
            table = run_sweep(DEFINITION, "out", scheduler=cluster.scheduler_address, on_progress=terminate_first_job)
    finally:
        slurm.kill_jobs()
    assert slurm.count_submitted_jobs() >= 2
    assert "has no workers" in messages[0]
    assert_frame_equal(table, run_sweep(DEFINITION, "reference", workers=1))
