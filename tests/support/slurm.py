"""Mocks of `sbatch` and `scancel`, which run each job on this machine."""

import os
import signal
from contextlib import suppress

# A job's id is its process group. It is written to a file, so that only a submitted job can be cancelled.
_SBATCH = """#!/bin/sh
cp "$1" "{directory}/job-$$.sh"
setsid sh "{directory}/job-$$.sh" > "{directory}/job-$$.log" 2>&1 &
touch "{directory}/$!.job"
echo "Submitted batch job $!"
"""
_SCANCEL = """#!/bin/sh
[ -e "{directory}/$1.job" ] && rm "{directory}/$1.job" && kill -s KILL -- "-$1"
exit 0
"""


class LocalSlurm:
    def __init__(self, directory):
        """Write the mock commands to `directory`, which the caller must add to PATH."""
        self.directory = directory
        directory.mkdir()
        for name, script in ("sbatch", _SBATCH), ("scancel", _SCANCEL):
            (directory / name).write_text(script.format(directory=directory))
            (directory / name).chmod(0o755)

    def count_submitted_jobs(self):
        return len(list(self.directory.glob("job-*.sh")))

    def kill_jobs(self):
        """Kill every job, as SLURM does at the wall-time limit."""
        for path in self.directory.glob("*.job"):
            path.unlink()
            with suppress(ProcessLookupError):
                os.killpg(int(path.stem), signal.SIGKILL)
