"""The embedded engine's data folder: one process at a time, and never one from a newer release."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tailspan_core.errors import ConfigError
from tailspan_core.store.ledger import Migration, refuse_newer

# Starting the engine already rewrites files, so the version is also kept where it can be read without it.
VERSION_FILE = "schema_version"


@contextmanager
def claim_folder(folder: Path, known: Sequence[Migration]) -> Iterator[Path]:
    """Holds the folder's lock, and gives the path for the engine's files."""
    with ExitStack() as held:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            version = _read_version(folder / VERSION_FILE)
            refuse_newer(f"The data folder {folder}", version, known)
            if version < known[-1].number:
                _write_version(folder / VERSION_FILE, known[-1].number)
                os.fsync(descriptor)
        except BlockingIOError:
            raise ConfigError(
                f"The data folder {folder} is locked: another Tailspan process is using it. Stop that one, "
                "choose another data_dir, or set clickhouse_url to share a ClickHouse server."
            ) from None
        except OSError as error:
            raise ConfigError(
                f"Cannot use the data folder {folder}: {error.strerror}. Check data_dir."
            ) from None
        yield folder / "clickhouse"


def _read_version(path: Path) -> int:
    try:
        return int(path.read_bytes()) if path.exists() else 0
    except ValueError:
        raise ConfigError(f"{path} should hold one number. Restore it from a backup, or delete it.") from None


def _write_version(path: Path, version: int) -> None:
    draft = path.with_suffix(".new")
    with draft.open("w") as file:
        print(version, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)
