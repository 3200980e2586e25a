"""Back up the files that exist before a short run, and restore those that it changes.

`supervisor` runs the program in a `child` process, between `scan` and `restore`. In that process, `audit`
adds to the backup what the scan left out. They share the backup through `store`.
"""

import os
from pathlib import Path

BACKUP_FOLDER = ".tracer-backup"  # it outlives a run only if that is killed
VERSIONS_FOLDER = "tracer-short-runs"


def backup_folder() -> Path:
    """In the current folder, and so on the disk of its files. If that is read-only, in the home folder."""
    return (Path.cwd() if os.access(os.curdir, os.W_OK) else Path.home()).resolve() / BACKUP_FOLDER
