"""Merges approved changes into the commit that the queue tests and pushes."""

from agentroom_cli.changes import files
from agentroom_cli.changes.pins import Gone
from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing.context import Landing, at, sentence
from agentroom_cli.runner.landing.pauses import Blocked, Pauses
from agentroom_cli.runner.landing.worktree import Conflicts, QueueWorktree
from agentroom_cli.runner.toml_files import PROJECT_FILE
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.landing import ChangeAt, Push, ReportChange


class Builder:
    def __init__(self, landing: Landing, worktree: QueueWorktree, pauses: Pauses) -> None:
        self._landing = landing
        self._worktree = worktree
        self._pauses = pauses

    async def build(self, group: list[Change]) -> Push | None:
        """Of those that can be merged. One bad entry fails alone."""
        landing = self._landing
        head = onto = landing.tip
        built: list[ChangeAt] = []
        for change in group:
            if (merged := await self._merge(change, head, is_first=head == onto)) is None:
                continue
            changed = await files.changed(landing.git, head, merged)
            if (sensitive := files.sensitive_among(changed)) and not change.approved_by:
                await landing.exchange.report(
                    ReportChange(id=change.id, commit=change.commit, sensitive=sensitive)
                )
            elif merged == onto:
                await landing.exchange.report(
                    ReportChange(id=change.id, commit=change.commit, landed_as=onto)
                )
            else:
                head, built = merged, [*built, at(change)]
                # Those after it are to be tested by the commands that it brings.
                if any(PROJECT_FILE in (each.path, each.old_path) for each in changed):
                    break
        if not built:
            return None
        return Push(
            commit=head,
            onto=onto,
            changes=built,
            to_remote=bool(landing.base.remote),
            crew_branch=landing.crew_branch,
        )

    async def _merge(self, change: Change, onto: str, *, is_first: bool) -> str | None:
        landing = self._landing
        try:
            await landing.fetch_change(change)
            return await self._worktree.add(onto, change)
        except Conflicts as found:
            # Otherwise it may conflict only with a change before it, which may yet fail.
            if is_first:
                reason = sentence(f"It conflicts with {landing.name_of(onto)} {found}")
                await landing.exchange.report(
                    ReportChange(id=change.id, commit=change.commit, returned=reason)
                )
        except Gone as error:
            # Its author has nothing to mend, and a runner that has the commit can still land it.
            await self._pauses.begin([change], Blocked(f"{error} Submitting pushes it again."))
        except CommandError as error:
            await self._pauses.begin([change], Blocked(f"It cannot be merged here. {sentence(error)}"))
        return None
