"""Which files a tool call would change."""

from contextlib import suppress
from pathlib import Path

from agentroom_cli.git.trees import TreePath, Trees, by_tree, real
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import FOLDER
from agentroom_cli.shell import Write
from agentroom_hub.protocol.patterns import fold

_OURS = (FOLDER, ".git/agentroom", *(file for host in HOSTS.values() for file in host.settings_files))


def touch_our_files(trees: Trees, writes: list[Write]) -> bool:
    def is_ours(write: Write) -> bool:
        path = _landing(write)
        if path.is_relative_to(trees.clone.git_folder) and path != trees.clone.git_folder:
            return any(
                name.startswith("agentroom") for name in path.relative_to(trees.clone.git_folder).parts
            )
        place = trees.place(path)
        return path.is_relative_to(Path.home().resolve() / FOLDER) or bool(place and _is_ours(place, write))

    return any(map(is_ours, writes))


async def find_targets(trees: Trees, writes: list[Write]) -> list[TreePath]:
    written, removed = [], []
    for write in writes:
        path = _landing(write)
        place = trees.place(path)
        if place and write.removes:
            removed.append(place)
        # What a copy puts into a folder is left to the scan that follows the command.
        elif place and not _is_folder(path):
            written.append(place)
    # Deleting a file that HEAD lacks only restores the tree to HEAD, which anyone may do.
    for checkout, paths in by_tree(removed).items():
        written += (TreePath(checkout.root, path) for path in await checkout.blobs_at("HEAD", paths))
    return [place for place in dict.fromkeys(written) if place.is_leasable]


def _landing(write: Write) -> Path:
    """Removing a symlink leaves its target alone."""
    path = Path(write.path)
    return real(str(path.parent)) / path.name if write.removes and path.name != ".." else real(write.path)


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def _is_ours(place: TreePath, write: Write) -> bool:
    path = f"{fold(place.path)}/"
    takes_one_with_it = write.removes and any(
        ours.startswith(path) and (place.tree / ours).exists() for ours in _OURS
    )
    return takes_one_with_it or any(path.startswith(f"{ours}/") for ours in _OURS)
