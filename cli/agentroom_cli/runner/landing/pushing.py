"""Puts a finished commit at the head of the base branch, without force."""

import math

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import ANY_STATUS, NETWORK_SECONDS
from agentroom_cli.git.fast_forward import fast_forward
from agentroom_cli.runner.landing.context import Landing, sentence
from agentroom_cli.runner.landing.exchange import CALL_SECONDS
from agentroom_cli.runner.landing.pauses import Blocked
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.landing import Push

_CHECKOUT_BUSY_SECONDS = 2


async def push(landing: Landing, built: Push) -> None:
    """Returns alike when it has landed and when it was overtaken. The hub's list then says which."""
    await landing.refresh()
    if landing.tip != built.onto:
        return
    try:
        await landing.machine.hub.call(ops.BEGIN_PUSH, built, CALL_SECONDS)
    except Refusal as refusal:
        if refusal.code != Code.STALE:
            raise
        return
    try:
        blocked = await (_to_remote if built.to_remote else _to_clone)(landing, built.commit)
    except CommandError as error:
        blocked = Blocked(sentence(error))
    # Only the branch itself says what happened. A push can arrive although git reports a failure.
    await landing.refresh()
    if landing.tip == built.onto:
        raise blocked or Blocked(f"The push was taken, but {landing.base.label} does not have it.")


async def _to_remote(landing: Landing, commit: str) -> Blocked | None:
    base = landing.base
    ended = await landing.git.run(
        *("push", "--porcelain", "--no-follow-tags", "--", base.remote, f"{commit}:refs/heads/{base.branch}"),
        allowed=ANY_STATUS,
        seconds=5 * NETWORK_SECONDS,
    )
    if not ended.status:
        return None
    words = sentence(ended.words)
    if b"[remote rejected]" in ended.output:
        return Blocked(
            f"{base.remote} refused the push to {base.branch}: {words} If it is protected, open "
            'a pull request for this change, or set `land = "pull-request"` in agentroom.toml.',
            math.inf,
        )
    return Blocked(f"The push to {base.label} failed: {words}")


async def _to_clone(landing: Landing, commit: str) -> Blocked | None:
    try:
        await fast_forward(landing.git, landing.base.branch, commit)
    except CommandError as error:
        where = f"{landing.base.branch} on {landing.machine.settings.name}"
        return Blocked(
            f"It lands as soon as {where} can move. {sentence(error)}", _CHECKOUT_BUSY_SECONDS, most_stretch=1
        )
    return None
