"""torchrun, without a traceback of its own when a process has already said what went wrong."""

import sys


def main() -> None:
    """Run torchrun on this command line, and exit as the first failed process did."""
    from torch.distributed import run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    try:
        run.run(run.parse_args(sys.argv[1:]))
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        status = failure.exitcode if failure.exitcode > 0 else 128 - failure.exitcode
        print(f"error: process {rank} ended with status {status}.", file=sys.stderr)
        sys.exit(status)
    except SignalException as error:
        sys.exit(128 + error.sigval)


if __name__ == "__main__":
    main()
