"""How we start one of our own modules as a process."""

import sys

# -E and -P keep the project's own modules from standing in for ours.
RUN_MODULE = (sys.executable, "-E", "-P", "-m")
