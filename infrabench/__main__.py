"""The `infrabench` command."""

import gc
import sys


def main() -> None:
    gc.set_threshold(50_000)  # with the default, a tenth of the time of the imports goes to the collector
    if sys.argv[1:3] == ["scenario", "ssh"]:
        from infrabench.cli import quick_ssh

        quick_ssh.attempt(sys.argv[3:])
    from infrabench.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
