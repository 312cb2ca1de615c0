"""The `fusecl` command, which is the C++ program in this package's folder."""

import os
import signal
import sys
from importlib.metadata import distribution


def main() -> None:
    # An editable install keeps what was built apart from this file.
    program = str(distribution("fusecl").locate_file("fusecl/bin/fusecl"))
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["fusecl", *sys.argv[1:]])


if __name__ == "__main__":
    main()
