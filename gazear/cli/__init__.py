"""The `gazear` command. Each command imports its work when it is called, so that `--help` is instant."""

import io
import os
import sys

import typer

from gazear.cli import demo, devices, emulate, evaluate, predict, run, train
from gazear.records.errors import GazearError

cli = typer.Typer(
    help="Know which real object a wearer is looking at, and whether they care.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    run.run,
    train.train,
    evaluate.evaluate,
    predict.predict,
    predict.choose,
    devices.devices,
    emulate.emulate,
):
    cli.command()(command)


def main() -> None:
    # The images and matrices are small, so these libraries' worker threads only burn CPU waiting.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        cli(prog_name="gazear")
    except GazearError as error:
        print(f"gazear: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"gazear: {error}. Check that the disk is writable and has room.", file=sys.stderr)
        sys.exit(2)
