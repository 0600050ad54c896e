"""The names by which a campaign can be opened."""

from pathlib import Path

from gbald.campaign._store import FILE_NAME


def folder_beside(pool: Path) -> Path:
    """Return the folder in which ``gbald label POOL`` keeps its campaign."""
    named = pool if pool.name not in ("", "..") else pool.resolve()
    return Path(f"{named}.campaign")


def find_campaign(path: Path) -> Path | None:
    """Return the folder of the campaign that is named by its folder, its file or its pool."""
    if path.name == FILE_NAME and path.is_file():
        return path.parent
    for folder in (path, folder_beside(path)):
        if (folder / FILE_NAME).exists():
            return folder
    return None
