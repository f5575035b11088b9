"""Keep the tests' files in memory. No test cuts the power, so syncing them to a disk would only cost time."""

import os
import sys
import tempfile

_IN_MEMORY = "/dev/shm"
# A container's is often 64 MB.
_LEAST_FREE_BYTES = 2 * 2**30


def keep_temporary_files_in_memory():
    """For this process and those that it starts, unless TMPDIR already names a place."""
    if sys.platform != "linux" or "TMPDIR" in os.environ or not os.access(_IN_MEMORY, os.W_OK):
        return
    found = os.statvfs(_IN_MEMORY)
    if found.f_bavail * found.f_frsize >= _LEAST_FREE_BYTES and not found.f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = _IN_MEMORY
