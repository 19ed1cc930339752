"""Makes a retried write happen once, by giving its first answer again."""

import hashlib

import msgspec

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import Operation, R
from agentroom_hub.room.core.act import Act, StoredResult
from agentroom_hub.room.core.database import Transaction

KEY_CHARACTERS = 200


def _fingerprint(operation: Operation[A, R], given: A) -> str:
    return hashlib.sha256(msgspec.json.encode([operation.name, given])).hexdigest()


def key_for(operation: Operation[A, R], key: str | None) -> str | None:
    """None for a call whose answer is not kept."""
    if not key or operation.reads or operation.secret or not operation.locks:
        return None
    # A header and a frame would spell other characters differently.
    if len(key) > KEY_CHARACTERS or not (key.isascii() and key.isprintable()):
        raise Refusal(
            Code.INVALID, f"An idempotency key is at most {KEY_CHARACTERS} printable ASCII characters."
        )
    return key


def recall(act: Act, key: str, operation: Operation[A, R], given: A) -> R | None:
    if (answer := act.stored_results.get((act.me, key))) is None:
        return None
    if answer.request != _fingerprint(operation, given):
        raise Refusal(Code.CONFLICT, "That idempotency key was used for a different call. Use a new one.")
    return msgspec.json.decode(answer.result, type=operation.result)


def keep(act: Act, key: str, operation: Operation[A, R], given: A, result: R) -> None:
    answer = StoredResult(act.me, key, _fingerprint(operation, given), msgspec.json.encode(result).decode())
    # A retry of this call may come later in the same batch.
    act.stored_results[act.me, key] = answer
    act.write(
        """INSERT INTO answers (room, caller, key, request, result)
           VALUES (%(room)s, %(caller)s, %(key)s, %(request)s, %(result)s)""",
        **msgspec.structs.asdict(answer),
    )


def delete_expired(sql: Transaction) -> None:
    sql.write("DELETE FROM answers WHERE at < now() - interval '1 day'")
