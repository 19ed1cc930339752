"""The model's side of many hired agents of one host at once, told apart by their worktrees."""

import copy
import json
import re
from pathlib import Path

from tests.support.agents.conversation import Conversation

_WORKTREE = re.compile(r"/[\w/.-]+/agentroom-worktrees/[\w-]+/([a-z]+-\d+)")


class Hires:
    """`hires[name]` is the Conversation of that agent."""

    def __init__(self, rig, up):
        rig.process, rig.screen = up.process, lambda: f"{up.person.list_agents()}\n{up.output()}"
        self._rig, self._conversations = rig, {}
        rig.model.receive = self._receive

    def __getitem__(self, name):
        return self._conversations.setdefault(name, Conversation(copy.copy(self._rig)))

    def _receive(self, request):
        if self._rig.is_aside(request.body):
            self._rig._receive(request)
            return
        found = _WORKTREE.search(json.dumps(request.body))
        self[found[1]].agent.cwd = Path(found[0])
        self[found[1]].arrived.append(request)
