"""End-to-end timings of `cooplab sweep`."""

from collections.abc import Iterator

from harness import Row, get_temporary_path, measure_command, measure_seconds

from cooplab.models import PunishmentModel
from cooplab.papers.catalogue import SWEEP_DIRECTORY
from networks import DEGREES, time_c_replicates

LONG_RUN_SECONDS = 12


def generate_short_run_rows() -> Iterator[Row]:
    measure_command("run", "dual-process")
    arguments = "sweep", SWEEP_DIRECTORY / "dual-process.toml", "--workers", 2, "--out"
    output_directory = get_temporary_path("grid")
    full_sweep = measure_command(*arguments, output_directory)
    c_seconds = 5 * sum(time_c_replicates(degree, 200) for degree in DEGREES)
    yield (
        "Dual-process grid, 66,000 runs on 2 cores",
        f"{full_sweep.seconds:.0f} s, **{full_sweep.seconds / c_seconds:.2f}** of the {c_seconds:.0f} s of C"
        " on one core (extrapolated from 13,200 runs)",
    )
    yield "Resuming the finished sweep", f"{measure_command(*arguments, output_directory).seconds:.1f} s"
    yield "`cooplab plot` of the sweep", f"{measure_command('plot', output_directory).seconds:.1f} s"
    quick_sweep = measure_command(*arguments, get_temporary_path("quick-grid"), "--scale", "quick")
    yield (
        "Peak memory of the main process",
        f"{quick_sweep.peak_megabytes:.0f} MB for 13,200 runs, {full_sweep.peak_megabytes:.0f} MB for 66,000",
    )


def generate_long_run_rows() -> Iterator[Row]:
    model = PunishmentModel(rng=1)
    model.advance(1000)
    round_count = int(20_000 * LONG_RUN_SECONDS / measure_seconds(model.advance, 20_000))
    path = get_temporary_path("long.toml")
    path.write_text(f'model = "punishment"\nreplicates = 4\n[fixed]\nrounds = {round_count}\n')
    first_run_seconds = measure_seconds(model.advance, round_count)
    serial_seconds, parallel_seconds = (
        measure_command("sweep", path, "--workers", count, "--out", get_temporary_path(f"long-{count}")).seconds
        for count in (1, 2)
    )
    # Timing one run before the sweeps and one after cancels a drift in the core's speed.
    direct_seconds = 2 * (first_run_seconds + measure_seconds(model.advance, round_count))
    title = f"Four lattice runs of {LONG_RUN_SECONDS} s"
    yield f"{title}, two workers", f"**{serial_seconds / parallel_seconds:.2f}×** one worker"
    yield f"{title}, one worker, start-up included", f"{serial_seconds / direct_seconds - 1:+.1%} over `advance`"


def generate_rows() -> Iterator[Row]:
    yield from generate_short_run_rows()
    yield from generate_long_run_rows()
