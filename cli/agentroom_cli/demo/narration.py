"""The room's events as the lines of the demo's story."""

from agentroom_hub.protocol import events
from agentroom_hub.protocol.change_texts import tell_run, tell_testing
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Task


class Narrator:
    def __init__(self) -> None:
        self._hosts: dict[str, str] = {}
        self._runs_told: set[str] = set()

    def tell(self, event: Event) -> str | None:
        """None for an event that is no step of the story."""
        if isinstance(event, events.AgentJoined):
            self._hosts[event.agent.name] = event.agent.host_name
        return self._of_crew(event) or self._of_change(event) or self._of_talk(event)

    def _who(self, name: str) -> str:
        return f"{name} ({self._hosts[name]})" if name in self._hosts else name

    def _of_crew(self, event: Event) -> str | None:
        who = self._who(event.by)
        match event:
            case events.CrewStarted(crew=crew):
                return f"Crew {crew.id} is hired, led by {self._who(crew.lead)}: {crew.title}"
            case events.TaskCreated(task=task):
                after = f", after {listed(f'#{id}' for id in task.depends_on)}" if task.depends_on else ""
                return f"{who} plans {_named(task)}{after}."
            case events.PlanSubmitted(crew=crew) if crew.stage == "proposed":
                return "The plan waits for your approval on the page."
            case events.PlanReviewed(accept=accept):
                return "The plan is approved." if accept else "The plan is sent back."
            case events.TaskClaimed(task=task):
                return f"{who} starts {_named(task)}, in a worktree of its own."
            case events.TaskMoved(task=task) if task.status in ("blocked", "cancelled"):
                return f"{_named(task)} is {task.status}. {event.note or ''}"
            case events.CrewIntervened(text=text):
                return text
            case events.CrewStopped(crew=crew):
                return f"Crew {crew.id} is stopped. {crew.stopped}"
            case events.CrewEnded(crew=crew):
                report = f" {self._who(crew.lead)} reports: {crew.report}" if crew.report else ""
                return f"Crew {crew.id} is {crew.stage}.{report}"
        return None

    def _of_change(self, event: Event) -> str | None:
        if not isinstance(event, events.ChangeEvent):
            return None
        who, change = self._who(event.by), event.change
        work = f"#{change.task}" if change.task else f"change {change.id}"
        match event:
            case events.ChangeSubmitted():
                latest = change.description.rpartition("\n")[2]
                return f"{who} submits {work}{f' again: {latest}' if change.earlier else '.'}"
            case events.ChangeUpdated() if (run := change.own_run) and run.key not in self._runs_told:
                self._runs_told.add(run.key)
                return f"On {work} alone, {tell_run(run)}."
            case events.ChangeReviewed(review=review):
                return (
                    f"{who} approves {work}." if review.accept else f"{who} SENDS BACK {work}: {review.note}"
                )
            case events.ChangeReturned():
                return f"The queue SENDS BACK {work}: {change.reason}"
            case events.ChangeLanded():
                return f"The queue lands {work} as {change.landed_as[:7]}: {tell_testing(change)}."
        return None

    def _of_talk(self, event: Event) -> str | None:
        match event:
            case events.MessageSent(message=message) if message.by_kind != "hub" and not message.notice:
                return f"{self._who(event.by)} says: {message.text}"
            case events.RequestSettled(message=request):
                return f"{self._who(event.by)} settles Request {request.id}: {request.outcome}"
        return None


def _named(task: Task) -> str:
    return f'#{task.id} "{task.title}"'
