"""Which function serves each operation."""

import pkgutil
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, TypeVar

from agentroom_hub import room
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import OPERATIONS, Operation, R
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.settings import CannotStart

F = TypeVar("F")

Handler = Callable[[Act, A], Awaitable[R]]
Coordinator = Callable[[LongCall[R], A], Awaitable[R]]

HANDLERS: dict[Operation[Any, Any], Handler[Any, Any]] = {}
COORDINATORS: dict[Operation[Any, Any], Coordinator[Any, Any]] = {}


def handles(operation: Operation[A, R]) -> Callable[[Handler[A, R]], Handler[A, R]]:
    """Marks the function that does an operation's work, in one transaction."""
    return lambda handler: _register(HANDLERS, operation, handler)


def coordinates(operation: Operation[A, R]) -> Callable[[Coordinator[R, A]], Coordinator[R, A]]:
    """Marks the function that runs the handler and does the waiting, for an operation that has to wait."""
    return lambda coordinator: _register(COORDINATORS, operation, coordinator)


def _register(registry: dict[Operation[Any, Any], F], operation: Operation[Any, Any], function: F) -> F:
    if registry.setdefault(operation, function) is not function:
        raise CannotStart(f"Two functions serve the operation {operation.name}. Remove one.")
    return function


def load_handlers() -> None:
    """Imports every module of `room`, which registers its functions, and checks that none is missing."""
    for module in pkgutil.walk_packages(room.__path__, f"{room.__name__}."):
        import_module(module.name)
    for operation in OPERATIONS.values():
        if operation not in HANDLERS:
            raise CannotStart(f"The operation {operation.name} needs a function in room/ with @handles.")
        if (operation.waits or operation.asks_machines) != (operation in COORDINATORS):
            raise CannotStart(
                f"The operation {operation.name} needs a function with @coordinates if it is declared "
                "with waits or asks_machines, and must have none otherwise."
            )
