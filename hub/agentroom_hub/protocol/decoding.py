"""Reads frames, results and saved snapshots, even those that hold a value from a later version."""

import logging
from functools import cache, lru_cache
from typing import Any, TypeVar, cast, get_args

import msgspec
from msgspec import inspect

from agentroom_hub.protocol import arguments, changes, consults, crews, hiring, playbooks, records, results

T = TypeVar("T")

log = logging.getLogger(__name__)

# What an unknown value is read as. Each choice keeps the guards on, and grants nothing.
FALLBACKS: dict[object, str] = {
    # It holds the agent's edits until it has been read and acknowledged.
    records.Urgency: "urgent",
    # The link goes on claiming the files that are edited, and the hub decides.
    records.Tier: "member",
    # The words are not taken for a person's or the hub's.
    records.Speaker: "agent",
    # The task still counts as held.
    records.TaskStatus: "blocked",
    # The next editor is warned, and is not sent to pull what may not be there.
    records.Reach: "unpushed",
    records.Host: "other",
    # No more protection is claimed than is sure.
    records.Guarded: "commit",
    records.Turn: "working",
    records.RequestStatus: "open",
    records.ReceiptState: "sent",
    records.ProposalStatus: "open",
    records.DecisionStatus: "proposed",
    records.AccessStatus: "asked",
    records.HitKind: "message",
    results.ApprovalState: "waiting",
    consults.ConsultStatus: "sitting",
    arguments.Obstacle: "unshared",
    hiring.Allow: "ask",
    hiring.HireState: "working",
    changes.Stage: "review",
    changes.Reviewers: "person",
    changes.Checks: "unknown",
    # The queue pushes nothing.
    changes.LandBy: "pull-request",
    crews.CheckIn: "each",
    crews.CrewStage: "working",
    playbooks.RunStage: "working",
}
_BY_VALUES = {frozenset(get_args(literal)): fallback for literal, fallback in FALLBACKS.items()}


def decode(data: bytes | str | msgspec.Raw, kind: type[T]) -> T:
    """As `msgspec.json.decode`, but an unknown value of a type in `FALLBACKS` is logged and replaced."""
    decoder = _decoder(cast(Any, kind))
    try:
        decoded: T = decoder.decode(data)
    except msgspec.ValidationError:
        known = _replace_unknown(msgspec.json.decode(data), inspect.type_info(kind), kind.__name__)
        decoded = decoder.decode(msgspec.json.encode(known))
    return decoded


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def _replace_unknown(value: object, expected: inspect.Type, where: str) -> object:
    match expected, value:
        case inspect.LiteralType(values=values), str(text) if text not in values:
            if fallback := _BY_VALUES.get(frozenset(values)):
                _warn_once(where, text[:64], fallback)
                return fallback
        case inspect.StructType(cls=struct, fields=fields), dict(named):
            return named | {
                name: _replace_unknown(named[name], field.type, f"{struct.__name__}.{name}")
                for field in fields
                if (name := field.encode_name) in named
            }
        case inspect.ListType(item_type=item), list(items):
            return [_replace_unknown(each, item, where) for each in items]
        case inspect.DictType(value_type=item), dict(named):
            return {name: _replace_unknown(each, item, where) for name, each in named.items()}
        case inspect.UnionType(types=(only, inspect.NoneType()) | (inspect.NoneType(), only)), _:
            return _replace_unknown(value, only, where)
    return value


@lru_cache(maxsize=256)
def _warn_once(where: str, unknown: str, fallback: str) -> None:
    log.warning(
        "This version does not know %s %r, and reads it as %r. Upgrade agentroom.", where, unknown, fallback
    )
