"""Runs a command, and prints the most memory that it held, in bytes.

Linux counts in a child's peak the memory of the process that started it, so that must be small.
"""

import resource
import subprocess
import sys

subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
