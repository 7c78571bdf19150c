"""What an archive needs to know of how a file was made."""

from pathlib import Path

from sparsekit import __version__
from sparsekit.cli.batch.entry import Entry, Job, Record


def with_provenance(job: Job, settings: Record, entry: Entry) -> Record:
    """Add the version, the settings and checksums to a job's record. A pipe or a folder has no checksum."""
    figures = job(entry) or {}
    sums = {"input_sha256": _checksum(entry.input), "output_sha256": _checksum(entry.output)}
    return {**figures, "version": __version__, "settings": settings, **sums}


def _checksum(path: Path) -> str | None:
    import hashlib

    if str(path) == "-" or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
