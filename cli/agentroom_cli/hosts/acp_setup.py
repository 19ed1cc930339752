"""What a runner needs in order to drive a host through the Agent Client Protocol."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AcpSetup:
    # The adapter on npm, at the version that is tested, and the oldest Node that it runs on.
    package: str
    version: str
    node: int
    # The variable that points the adapter at the person's own program.
    program_variable: str
    # The session's mode under `--allow ask`, and under `edits` or `all`.
    asking_mode: str
    editing_mode: str
    sign_in: str
    # Offered until a session has listed the real ones.
    models: tuple[str, ...] = ()
    # For the workers of a thrifty crew.
    cheap_model: str = ""
    # Further variables for the adapter.
    environment: Mapping[str, str]
