"""The room itself: its join code, its settings, and deleting it."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import codes, events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import RoomDeleted
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import quote
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.members import seats, waiting_room
from agentroom_hub.room.talk import messages

_GUIDANCE = "The room's standing instructions"


@handles(ops.INVITE)
async def invite(act: Act, _: takes.Nothing) -> gives.Invitation:
    return seats.invitation(act)


@handles(ops.ROTATE_CODE)
async def rotate_code(act: Act, _: takes.Nothing) -> gives.NewCode:
    replace_code(act)
    return gives.NewCode(act.code)


def replace_code(act: Act) -> None:
    act.code = codes.new_code()
    act.write(
        "UPDATE rooms SET old_codes = old_codes || code, code = %(code)s WHERE id = %(room)s", code=act.code
    )
    # They came with the old code.
    waiting_room.turn_all_away(act)
    act.emit(events.CodeRotated())


@handles(ops.UPDATE_ROOM)
async def update_room(act: Act, given: takes.UpdateRoom) -> gives.Done:
    changes = {name: value for name, value in msgspec.structs.asdict(given).items() if value is not None}
    before, act.room = act.room, msgspec.structs.replace(act.room, **changes)
    if act.room == before:
        return gives.Done(summary="Nothing has changed.")
    act.sql.put("rooms", act.room, code=act.code)
    act.emit(events.RoomUpdated(act.room))
    if act.room.guidance != before.guidance:
        await messages.withdraw_notices(act, act.roster.agents, _GUIDANCE)
        messages.notify(act, act.roster.agents, _tell_guidance(act))
    return gives.Done(summary="Saved.")


def _tell_guidance(act: Act) -> str:
    if not act.room.guidance:
        return f"{_GUIDANCE} were withdrawn by {act.me}."
    return f"{_GUIDANCE} were changed by {act.me}. They now read:\n{quote(act.room.guidance)}"


@handles(ops.DELETE_ROOM)
async def delete_room(act: Act, given: takes.ByName) -> gives.Done:
    if fold(" ".join(given.name.split())) != fold(act.room.name):
        raise Refusal(Code.INVALID, f"To delete this room, give its name: {act.room.name!r}.", field="name")
    # A long history takes a while to delete.
    act.sql.set_timeout(25)
    act.write("DELETE FROM rooms WHERE id = %(room)s")
    act.announce(RoomDeleted())
    return gives.Done(summary="The room is deleted.")
