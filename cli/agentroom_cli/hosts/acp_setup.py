"""What a runner needs in order to drive a host through the Agent Client Protocol."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class NpmAdapter(NamedTuple):
    """For a host that does not speak the protocol itself."""

    package: str
    # The one that is tested.
    version: str
    # The oldest Node that it runs on.
    node: int
    # The variable that points it at the person's own program.
    program_variable: str


@dataclass(frozen=True, kw_only=True)
class AcpSetup:
    # An adapter, or the arguments for the host's own program.
    start: NpmAdapter | list[str]
    # The session's mode under `--allow ask`, and under `edits` or `all`. With none, it asks the runner.
    asking_mode: str = ""
    editing_mode: str = ""
    sign_in: str
    # Offered until a session has listed the real ones.
    models: tuple[str, ...] = ()
    # For the workers of a thrifty crew.
    cheap_model: str = ""
    # Further variables for the adapter.
    environment: Mapping[str, str]
    # They run only in a terminal, so the runner checks each call that it is asked about.
    skips_tool_hooks: bool = False
    # A turn's usage is the total of its process so far.
    reports_total_usage: bool = False
