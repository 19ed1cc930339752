"""A person's own ways in: listing and ending their devices, and making pairing codes and sign-in links."""

from datetime import datetime

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.devices import Device, Devices, EndDevice
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import SignedOut
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.members import moderation, seats, waiting_room


class _Secret(Struct):
    hash: str
    kind: tokens.Kind
    agent: str | None
    terminal: str | None
    device_name: str | None
    created_at: datetime | None
    used_at: datetime | None


@handles(ops.LIST_DEVICES)
async def list_devices(act: Act, _: takes.Nothing) -> Devices:
    found = await act.rows(
        _Secret,
        """SELECT hash, kind, agent, terminal, device_name, used_at,
                  coalesce(created_at, CASE kind WHEN 'browser' THEN expires_at - %(lifetime)s END)
                      AS created_at
           FROM secrets WHERE room = %(room)s AND person = %(me)s AND expires_at > now()
           ORDER BY hash = %(digest)s DESC, created_at DESC NULLS LAST, hash""",
        me=act.me,
        digest=act.caller.digest,
        lifetime=tokens.BROWSER_LIFETIME,
    )
    brought: dict[str | None, set[str]] = {}
    for each in found:
        if each.agent:
            brought.setdefault(each.terminal, set()).add(each.agent)
    devices = [
        Device(
            id=tokens.device_id(each.hash),
            is_browser=each.kind == "browser",
            name=each.device_name,
            created_at=each.created_at,
            used_at=act.now if each.hash == act.caller.digest else each.used_at,
            current=each.hash == act.caller.digest,
            agents=sorted(brought.get(tokens.device_id(each.hash), ())),
        )
        for each in found
        if each.kind in tokens.DEVICES
    ]
    return Devices(devices, other_agents=sorted(brought.get(None, ())))


@handles(ops.END_DEVICE)
async def end_device(act: Act, given: EndDevice) -> gives.Done:
    mine = await list_devices(act, takes.Nothing())
    if not (chosen := [each for each in mine.devices if each.id == given.id]):
        raise Refusal(Code.NOT_FOUND, "You have no such device. It may have been ended already.")
    if chosen == mine.devices:
        raise Refusal(Code.CONFLICT, "That is your only way into the room. Sign in somewhere else first.")
    return await _end(act, mine, chosen)


@handles(ops.END_OTHER_DEVICES)
async def end_other_devices(act: Act, given: takes.Nothing) -> gives.Done:
    mine = await list_devices(act, given)
    return await _end(act, mine, [each for each in mine.devices if not each.current])


@handles(ops.NEW_LINK)
async def new_link(act: Act, given: takes.NewLink) -> gives.Link:
    if given.replace == "links":
        tokens.delete_all(act, ["link"])
    else:
        mine = await list_devices(act, takes.Nothing())
        ended = [each for each in mine.devices if each.is_browser or given.replace == "devices"]
        await _end(act, mine, ended)
        if not ended:
            # As released, the event comes even when no browser was signed in.
            act.emit(SignedOut())
    return gives.Link(tokens.issue_sign_in_url(act))


@handles(ops.PAIR)
async def pair(act: Act, _: takes.Nothing) -> gives.NewCode:
    return gives.NewCode(tokens.issue(act, "pair"), seats.how_to_install(act))


async def _end(act: Act, mine: Devices, ended: list[Device]) -> gives.Done:
    if ids := [each.id for each in ended]:
        tokens.delete_devices(act, ids)
        act.emit(SignedOut(ids))
    # Whoever had the device may have kept any of these, and could come back with it.
    tokens.delete_all(act, ["link", "pair"])
    waiting_room.withdraw(act, act.me)

    agents = {name for each in ended for name in each.agents}
    # An agent whose terminal was not recorded came through one of those that have no date.
    undated = {each.id for each in mine.devices if each.created_at is None}
    terminals = {each.id for each in mine.devices if not each.is_browser}
    if (suspects := undated or terminals) and suspects <= set(ids):
        agents.update(mine.other_agents)
    for name in sorted(agents):
        await moderation.remove_agent(act, act.roster.agents[name])
    left = f" Removed {listed(sorted(agents))}." if agents else ""
    return gives.Done(summary=f"Ended {len(ids)} of your devices, and your links and pairing codes.{left}")
