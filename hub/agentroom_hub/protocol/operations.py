"""The one table of operations. HTTP, the websocket, MCP, the page and the reference all derive from it."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import (
    browsing,
    connectors,
    consults,
    conversations,
    crews,
    devices,
    diffs,
    hiring,
    landing,
    playbooks,
)
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.records import Snapshot, Tier

R = TypeVar("R", bound=Struct)

OPERATIONS: dict[str, "Operation[Any, Any]"] = {}


@dataclass(frozen=True, eq=False)
class Operation(Generic[A, R]):
    name: str
    arguments: type[A]
    result: type[R]
    summary: str
    # The lowest tier that may call it: a person's own, or for an agent its person's. None shuts them out.
    people: Tier | None = None
    agents: Tier | None = None
    # Offered to models as an MCP tool. An agent's other operations are called by its link.
    tool: bool = True
    # Takes the room's lock. The rest only read, or write what is never numbered.
    locks: bool = True
    # Safe to repeat, so it is not rate limited and its result is not stored for a retry.
    reads: bool = False
    # Its result is never stored.
    secret: bool = False
    # Holds its answer until there is something to say, so its caller may well be gone by then.
    waits: bool = False
    # Passes a query to members' machines, and waits a few seconds for their replies.
    asks_machines: bool = False
    # Changes the room's settings, its members or their tokens.
    changes_roster: bool = False
    # Keeps the calling agent from counting as away, although a link calls it. Tools do so anyway.
    shows_work: bool = False
    # As `agents`, for a runner. New fields go last, since programs may pass the others by position.
    runners: Tier | None = None

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self

    @property
    def is_tool(self) -> bool:
        return self.tool and self.agents is not None

    @property
    def can_batch(self) -> bool:
        """Whether it may share a transaction with other agents' calls, which read the roster only once."""
        return self.locks and not (self.waits or self.changes_roster)

    @property
    def is_sign_of_life(self) -> bool:
        """A link goes on calling after its agent has stopped, and a wait is not work, so neither counts."""
        return self.shows_work or (self.is_tool and not self.waits)


def operation_named(name: str) -> Operation[Any, Any]:
    if name not in OPERATIONS:
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name[:64], OPERATIONS, 1))
        raise Refusal(Code.NOT_FOUND, f"There is no operation called {name[:64]!r}.{hint}")
    return OPERATIONS[name]


# fmt: off

# Messages

BRIEFING = Operation(
    "briefing", takes.Nothing, gives.Briefing,
    "The room now: interrupts, your work, members, board and contract.",
    people="viewer", agents="viewer", reads=True,
)
SEND_MESSAGE = Operation(
    "send_message", takes.SendMessage, gives.Created,
    "Write to agents or people by name, or to every agent. Answer with reply_to. urgent holds readers' "
    "edits until they ack: only for what makes their work wrong.",
    agents="member",
)
READ_INBOX = Operation(
    "read_inbox", takes.ReadInbox, gives.Inbox,
    "Your unread messages and open interrupts. With id, that one message.",
    people="viewer", agents="viewer", reads=True,
)
WAIT_FOR_MESSAGES = Operation(
    "wait_for_messages", takes.WaitForMessages, gives.Inbox,
    "As read_inbox, but waits. Only if you cannot end your turn and be woken.",
    agents="viewer", reads=True, waits=True,
)
ACK = Operation(
    "ack", takes.Ack, gives.Done,
    "Acknowledge interrupts, which frees your edits. For a Request, tell its lead in note what it means "
    "for your work.",
    agents="viewer",
)
SETTLE_REQUEST = Operation(
    "settle_request", takes.SettleRequest, gives.Done,
    "As a Request's lead, say what was agreed, once tasks and contract match.",
    agents="member",
)

# Tasks

CREATE_TASK = Operation(
    "create_task", takes.CreateTask, gives.Created,
    "Put a task on the board. Its paths (in your project, unless you name one) are leased to whoever "
    "claims it.",
    people="member", agents="member",
)
LIST_TASKS = Operation(
    "list_tasks", takes.ListTasks, gives.Tasks,
    "The task board. With id, that task in full.",
    people="viewer", agents="viewer", locks=False, reads=True,
)
CLAIM_TASK = Operation(
    "claim_task", takes.ClaimTask, gives.Granted,
    "Take a task and lease its paths; with take_over, from an agent that is away.",
    agents="member",
)
UPDATE_TASK = Operation(
    "update_task", takes.UpdateTask, gives.Done,
    "Edit a task or set its status. done (push first), cancelled and open (giving it up) end its leases; "
    "blocked keeps them.",
    people="member", agents="member",
)

# Leases

LIST_LEASES = Operation(
    "list_leases", takes.ListLeases, gives.Leases,
    "Who holds which files, or those that overlap path.",
    people="viewer", agents="viewer", locks=False, reads=True,
)
CLAIM_PATHS = Operation(
    "claim_paths", takes.ClaimPaths, gives.Granted,
    "Lease paths (from the repository root, with * ? ** {a,b}) before a wide change, all or none. An edit "
    "leases a free file anyway. take_over is as in claim_task.",
    agents="member",
)
RELEASE_PATHS = Operation(
    "release_paths", takes.ReleasePaths, gives.Done,
    "Give up leases (all, without paths), or one file of a pattern. to names an agent to get them.",
    agents="member",
)

# The contract

GET_CONTRACT = Operation(
    "get_contract", takes.GetContract, gives.Contract,
    "The contract's documents and open proposals. With doc, its text and version.",
    people="viewer", agents="viewer", locks=False, reads=True,
)
PROPOSE_CONTRACT_CHANGE = Operation(
    "propose_contract_change", takes.ProposeContractChange, gives.Created,
    "Propose a contract document (models, api...) as Markdown content, or as edits that each replace text "
    "occurring once. Give base_version unless it is new.",
    agents="member",
)
GET_PROPOSAL = Operation(
    "get_proposal", takes.GetProposal, gives.ProposalDiff,
    "A proposal's reason, status and diff.",
    people="viewer", agents="viewer", locks=False, reads=True,
)
WITHDRAW_PROPOSAL = Operation(
    "withdraw_proposal", takes.ById, gives.Done,
    "Take back your own open proposal.",
    agents="member",
)
REVIEW_PROPOSAL = Operation(
    "review_proposal", takes.ReviewProposal, gives.Done,
    "Accept or reject another's proposal that you have read.",
    people="member", agents="member",
)
DEPRECATE_DOCUMENT = Operation(
    "deprecate_document", takes.DeprecateDocument, gives.Created,
    "Mark a contract document as not to be built on. An agent only proposes that.",
    people="member", agents="member",
)
GET_DRIFT = Operation(
    "get_drift", takes.GetDrift, gives.Drift,
    "Documents and decisions changed since your clone's baseline. With doc, its diff.",
    agents="viewer", locks=False, reads=True,
)

# Decisions and the record

RECORD_DECISION = Operation(
    "record_decision", takes.RecordDecision, gives.Created,
    "Record a lasting choice, for a person to approve: what, in a sentence, and why. replaces is an "
    "approved decision's id.",
    people="member", agents="member",
)
LIST_DECISIONS = Operation(
    "list_decisions", takes.ListDecisions, gives.Decisions,
    "Decisions, newest first. With id, that one in full.",
    people="viewer", agents="viewer", locks=False, reads=True,
)
REPORT_TESTS = Operation(
    "report_tests", takes.ReportTests, gives.Done,
    "Record a test run's result, in one line, on your project and task.",
    agents="member",
)
SEARCH_ROOM = Operation(
    "search_room", takes.SearchRoom, gives.Hits,
    "Find messages, tasks, decisions, contract text and paths by words.",
    people="viewer", agents="viewer", locks=False, reads=True,
)

# Other projects

ASK_PROJECT = Operation(
    "ask_project", takes.AskProject, gives.Evidence,
    "Ask about another repository in the room, naming identifiers. Excerpts of its shared files come at "
    "once, and its agent's answer later.",
    people="member", agents="member", asks_machines=True,
)
CLOSE_QUESTION = Operation(
    "close_question", takes.ById, gives.Done,
    "Close your question to a project if the excerpts sufficed.",
    people="member", agents="member",
)
READ_PROJECT_FILE = Operation(
    "read_project_file", takes.ReadProjectFile, gives.FileContent,
    "Read another project's shared or granted file.",
    people="member", agents="member", locks=False, asks_machines=True,
)
REQUEST_ACCESS = Operation(
    "request_access", takes.RequestAccess, gives.Created,
    "Ask a project's person for one file that is not shared. You are told the answer.",
    agents="member",
)

# Advisors

SHARE_CONSULT = Operation(
    "share_consult", consults.ShareConsult, gives.Created,
    "Show the room a panel of advisors that is starting on this agent's machine, for at most seconds.",
    agents="member", tool=False,
)
RENEW_CONSULT = Operation(
    "renew_consult", takes.ById, gives.Done,
    "Say that a shared panel is still sitting. It then counts as lost after a minute without another word.",
    agents="member", tool=False,
)
SHARE_TURN = Operation(
    "share_turn", consults.ShareTurn, gives.Done,
    "Add what an advisor said, or why it failed, to a shared consult.",
    agents="member", tool=False,
)
END_CONSULT = Operation(
    "end_consult", consults.EndConsult, gives.Done,
    "End a shared consult, with its advice and the tasks that it suggests.",
    agents="member", tool=False,
)
GET_CONSULT = Operation(
    "get_consult", takes.ById, gives.Sitting,
    "A shared consult, with all its turns.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
REVIEW_CONSULT = Operation(
    "review_consult", consults.ReviewConsult, gives.Done,
    "Accept a panel's plan, which creates its suggested tasks, or reject it with a note for its agent.",
    people="member",
)
REPORT_PANEL = Operation(
    "report_panel", consults.ReportPanel, gives.Done,
    "Send this agent a message that its panel has ended. The hub learns only the name of the folder.",
    agents="viewer", tool=False,
)

# For people

REQUEST = Operation(
    "request", takes.Say, gives.Created,
    "Interrupt every agent, and hold its edits until it acknowledges.",
    people="member",
)
WITHDRAW_REQUEST = Operation(
    "withdraw_request", takes.ById, gives.Done,
    "Take back your Request, which unblocks every agent. The owner can withdraw anyone's.",
    people="member",
)
ASK = Operation(
    "ask", takes.Ask, gives.Created,
    "Put a question to some agents or all. It reaches them at their next tool call and blocks nothing.",
    people="guest",
)
LIST_NEEDS = Operation(
    "list_needs", takes.Nothing, gives.Needs,
    "What waits for you, as in the page's queue.",
    people="viewer", locks=False, reads=True,
)
DISMISS = Operation(
    "dismiss", takes.ById, gives.Done,
    "Take a message that is addressed to you off your queue. It stays in the feed.",
    people="viewer",
)
REVIEW_DECISION = Operation(
    "review_decision", takes.ReviewProposal, gives.Done,
    "Approve or reject a decision.",
    people="member",
)
ANSWER_ACCESS = Operation(
    "answer_access", takes.AnswerAccess, gives.Done,
    "Grant or deny a request to read a file of your clone, or take a grant back. Only a browser can grant.",
    people="viewer", asks_machines=True,
)
PAUSE = Operation(
    "pause", takes.WhichAgent, gives.Done,
    "Refuse an agent's edits and commands until it is resumed. Without agent, all that you may pause.",
    people="member", changes_roster=True,
)
RESUME = Operation(
    "resume", takes.WhichAgent, gives.Done,
    "Let a paused agent go on. Without agent, all that you may resume.",
    people="member", changes_roster=True,
)
RELEASE_LEASE = Operation(
    "release_lease", takes.ById, gives.Done,
    "End a lease of one of your agents. The owner can end any.",
    people="member",
)
END_WAIT = Operation(
    "end_wait", takes.EndWait, gives.Done,
    "Release the paths that an agent waits for from one of yours, or let it wait. The owner can for any.",
    people="member",
)
SET_TIER = Operation(
    "set_tier", takes.SetTier, gives.Done,
    "Set a person's tier. Making someone owner hands the room over, and makes you a member.",
    people="owner", changes_roster=True,
)
REMOVE = Operation(
    "remove", takes.ByName, gives.Done,
    "Remove yourself or one of your agents. The owner can remove another person, which rotates the code.",
    people="viewer", changes_roster=True,
)
ADMIT = Operation(
    "admit", takes.ByName, gives.Done,
    "Let in someone who is in the waiting room.",
    people="owner", changes_roster=True,
)
TURN_AWAY = Operation(
    "turn_away", takes.ByName, gives.Done,
    "Turn away someone who is in the waiting room. It never removes a member or an agent.",
    people="owner",
)
ANSWER_APPROVAL = Operation(
    "answer_approval", takes.AnswerApproval, gives.Done,
    "Allow or deny a permission prompt of your own agent. Only a signed-in browser can.",
    people="viewer",
)
INVITE = Operation(
    "invite", takes.Nothing, gives.Invitation,
    "The join code, with a link for people and the lines that seat an agent.",
    people="member", locks=False, reads=True,
)
PAIR = Operation(
    "pair", takes.Nothing, gives.NewCode,
    "A code that brings your seat to another machine or terminal. It works once, for 10 minutes.",
    people="viewer", secret=True,
)
NEW_LINK = Operation(
    "new_link", takes.NewLink, gives.Link,
    "A sign-in link, which signs a browser in as you. It lasts a day, and replaces your earlier ones.",
    people="viewer", secret=True, changes_roster=True,
)
LIST_DEVICES = Operation(
    "list_devices", takes.Nothing, devices.Devices,
    "Your browsers and terminals, and the agents that each brought.",
    people="viewer", locks=False, reads=True,
)
END_DEVICE = Operation(
    "end_device", devices.EndDevice, gives.Done,
    "End one of your devices, with the agents that it brought and all your links and pairing codes.",
    people="viewer", changes_roster=True,
)
END_OTHER_DEVICES = Operation(
    "end_other_devices", takes.Nothing, gives.Done,
    "As end_device, for all your devices but this one.",
    people="viewer", changes_roster=True,
)
UPDATE_ROOM = Operation(
    "update_room", takes.UpdateRoom, gives.Done,
    "Change the room's name or settings.",
    people="owner", changes_roster=True,
)
DELETE_ROOM = Operation(
    "delete_room", takes.ByName, gives.Done,
    "Delete the room and all that is in it, for good. Give its name to confirm.",
    people="owner", secret=True, changes_roster=True,
)
ROTATE_CODE = Operation(
    "rotate_code", takes.Nothing, gives.NewCode,
    "Replace the join code. Those already seated stay, and those waiting are turned away.",
    people="owner", changes_roster=True,
)

# Hired agents

HIRE = Operation(
    "hire", hiring.HireAgent, hiring.Hired,
    "Start an agent in a new worktree, on a machine that is open to you. agent names its host.",
    people="member", changes_roster=True,
)
PROMPT_AGENT = Operation(
    "prompt_agent", hiring.PromptAgent, gives.Done,
    "Write to a hired agent as its user, also in mid-turn. It resumes one that is parked.",
    people="member",
)
RETRY_AGENT = Operation(
    "retry_agent", hiring.OneAgent, gives.Done,
    "Start a hired agent again after a failure, a usage limit or a sign-out, or resume a parked one.",
    people="member",
)
STOP_AGENT = Operation(
    "stop_agent", hiring.OneAgent, gives.Done,
    "End a hired agent's turn, with the commands that it started. The owner can for any.",
    people="viewer",
)
PARK_AGENT = Operation(
    "park_agent", hiring.OneAgent, gives.Done,
    "End a hired agent's processes, and keep its session, worktree, tasks and leases.",
    people="viewer",
)
RETIRE_AGENT = Operation(
    "retire_agent", hiring.OneAgent, gives.Done,
    "End a hired agent for good. What is not on the base branch is first saved under a ref.",
    people="viewer",
)
LIST_AGENTS = Operation(
    "list_agents", takes.Nothing, hiring.AgentList,
    "Every agent with its state, and the runners.",
    people="viewer", locks=False, reads=True,
)
READ_CONVERSATION = Operation(
    "read_conversation", conversations.ReadConversation, conversations.Conversation,
    "A page of the conversation of your own agent, or of one on a machine that is open to you.",
    people="viewer", locks=False, reads=True, asks_machines=True,
)
READ_UNCOMMITTED = Operation(
    "read_uncommitted", hiring.OneAgent, conversations.Uncommitted,
    "How such an agent's worktree differs from its last commit.",
    people="viewer", locks=False, reads=True, asks_machines=True,
)
READ_BROWSER = Operation(
    "read_browser", browsing.ReadBrowser, browsing.BrowserPages,
    "The page that such an agent's browser is on, with its picture.",
    people="viewer", locks=False, reads=True, asks_machines=True,
)

# Connectors

REPORT_CONNECTORS = Operation(
    "report_connectors", connectors.ReportConnectors, gives.Done,
    "Say which MCP servers this machine's agents get, and how each answered.",
    runners="viewer", locks=False,
)
TRY_CONNECTORS = Operation(
    "try_connectors", connectors.OneMachine, gives.Done,
    "Have a machine that is open to you try its connectors again.",
    people="member",
)
SWITCH_CONNECTOR = Operation(
    "switch_connector", connectors.SwitchConnector, gives.Done,
    "Switch a connector off or on for the agents that are hired on your own machine.",
    people="member",
)

# Landing

SUBMIT_TASK = Operation(
    "submit_task", landing.SubmitTask, landing.Submitted,
    "Offer your work for review and landing, then end your turn. It commits and pushes for you. id is your "
    "task, if any; note is for the reviewer.",
    agents="member",
)
SUBMIT_CHANGE = Operation(
    "submit_change", landing.SubmitChange, landing.Submitted,
    "Offer a commit of your own, which `agentroom change submit` has pinned and pushed.",
    people="member",
)
LIST_CHANGES = Operation(
    "list_changes", landing.ListChanges, landing.Changes,
    "Submitted changes. With id, its reviews and failed test log.",
    people="viewer", agents="viewer", runners="viewer", locks=False, reads=True, asks_machines=True,
)
READ_DIFF = Operation(
    "read_diff", diffs.ReadDiff, diffs.Diff,
    "A change's diff.",
    people="member", agents="member", locks=False, reads=True, asks_machines=True,
)
REVIEW_CHANGE = Operation(
    "review_change", landing.ReviewChange, gives.Done,
    "Approve or send back a change, at the commit that you read.",
    people="member", agents="member",
)
WITHDRAW_CHANGE = Operation(
    "withdraw_change", takes.ById, gives.Done,
    "Take back your own or your agent's change. Its branch stays. The owner can withdraw anyone's.",
    people="member",
)
READ_CHANGED_FILES = Operation(
    "read_changed_files", diffs.ReadChangedFiles, diffs.ChangedFiles,
    "A change's files, with as many of their highlighted lines as fit. With path, a page of that file's.",
    people="member", locks=False, reads=True, asks_machines=True,
)
READ_TEST_LOG = Operation(
    "read_test_log", diffs.ReadTestLog, gives.Text,
    "The end of a test run's output, with secrets masked.",
    people="member", locks=False, reads=True, asks_machines=True,
)
RETRY_LANDING = Operation(
    "retry_landing", landing.OneProject, gives.Done,
    "Test the base branch again, and try again every change that waits in the queue.",
    people="member",
)
ACCEPT_COMMANDS = Operation(
    "accept_commands", landing.AcceptCommands, gives.Done,
    "Let your runner run the commands of agentroom.toml that it has asked about. Only a browser can.",
    people="member",
)

# Crews

HIRE_CREW = Operation(
    "hire_crew", crews.HireCrew, crews.CrewHired,
    "Hire a lead that plans a goal, and then workers and reviewers for it. agents names their hosts.",
    people="member", changes_roster=True,
)
LIST_CREWS = Operation(
    "list_crews", crews.ListCrews, crews.Crews,
    "The crews at work and the latest that have ended, each with its tasks, its cost and what it needs.",
    people="viewer", locks=False, reads=True,
)
SUBMIT_PLAN = Operation(
    "submit_plan", crews.SubmitPlan, gives.Done,
    "As a crew's lead, hand in the tasks that you have created, then end your turn. note is for your user.",
    agents="member",
)
REVIEW_PLAN = Operation(
    "review_plan", crews.ReviewPlan, gives.Done,
    "Approve your crew's plan, or send it back to the lead with a note.",
    people="member",
)
EXTEND_CREW = Operation(
    "extend_crew", crews.ExtendCrew, gives.Done,
    "Add to your crew's goal. Its lead plans that, while the accepted tasks go on.",
    people="member",
)
CHANGE_CREW = Operation(
    "change_crew", crews.ChangeCrew, gives.Done,
    "Change your crew's size or budget. A smaller size lets the present workers finish.",
    people="member",
)
STOP_CREW = Operation(
    "stop_crew", takes.ById, gives.Done,
    "Park all of your crew's agents, which keep their work. The owner can for any crew.",
    people="viewer",
)
RESUME_CREW = Operation(
    "resume_crew", crews.ChangeCrew, gives.Done,
    "Let your stopped crew go on. One that has spent its budget needs a larger one.",
    people="member", changes_roster=True,
)
CANCEL_CREW = Operation(
    "cancel_crew", takes.ById, gives.Done,
    "End your crew for good. Its open tasks are cancelled, and its work stays in git. The owner can for any.",
    people="viewer",
)
SUBMIT_REPORT = Operation(
    "submit_report", crews.SubmitReport, gives.Done,
    "As a crew's lead, once every task is done or cancelled, tell your user the outcome in note.",
    agents="member",
)

# Playbooks

MAKE_PLAYBOOK = Operation(
    "make_playbook", hiring.OneAgent, gives.Created,
    "Have a hired agent draft a playbook from its conversation. Only you see the draft, until you save it.",
    people="member",
)
LIST_PLAYBOOKS = Operation(
    "list_playbooks", playbooks.ListPlaybooks, playbooks.Playbooks,
    "The playbooks and your drafts, each with its latest runs.",
    people="member", locks=False, reads=True,
)
SAVE_PLAYBOOK = Operation(
    "save_playbook", playbooks.SavePlaybook, gives.Done,
    "Save the card of your draft or playbook. The owner can for any playbook.",
    people="member",
)
DELETE_PLAYBOOK = Operation(
    "delete_playbook", playbooks.OnePlaybook, gives.Done,
    "Delete your draft, or your playbook with its runs. The owner can delete any playbook.",
    people="member",
)
RUN_PLAYBOOK = Operation(
    "run_playbook", playbooks.RunPlaybook, playbooks.RunStarted,
    "Hire an agent that follows a playbook, with these inputs.",
    people="member", changes_roster=True,
)
REPORT_STEPS = Operation(
    "report_steps", playbooks.ReportSteps, gives.Done,
    "Say that your steps are done, then end your turn. note is for your user.",
    agents="member",
)
CONTINUE_RUN = Operation(
    "continue_run", takes.ById, gives.Done,
    "Let your run go on from a review point, or try again where it is stuck.",
    people="member",
)
CORRECT_RUN = Operation(
    "correct_run", playbooks.CorrectRun, gives.Done,
    "Correct your run's agent. With remember, that also becomes a rule on the card.",
    people="member",
)
CANCEL_RUN = Operation(
    "cancel_run", takes.ById, gives.Done,
    "End your run, and stop its agent. The owner can for any.",
    people="viewer",
)
REMEMBER_ALLOWED = Operation(
    "remember_allowed", takes.ById, gives.Done,
    "Add to the card the commands that you newly allowed in this run.",
    people="member",
)

# For runners

OPEN_RUNNER = Operation(
    "open_runner", hiring.OpenRunner, hiring.RunnerOpened,
    "Offer this machine for hiring, and get its runner's token. Only a terminal can.",
    people="member", secret=True, changes_roster=True,
)
SYNC_RUNNER = Operation(
    "sync_runner", hiring.SyncRunner, hiring.RunnerWork,
    "Say how this runner's agents stand, and get all that it should be doing.",
    runners="viewer", reads=True, changes_roster=True,
)
SEAT_HIRE = Operation(
    "seat_hire", hiring.SeatHire, hiring.AgentToken,
    "Get a new token for a hired agent whose worktree is ready.",
    runners="viewer", secret=True, changes_roster=True,
)
END_HIRE = Operation(
    "end_hire", hiring.EndHire, gives.Done,
    "Take a retired agent out of the room, and tell its people where its work is.",
    runners="viewer", changes_roster=True,
)
SYNC_LANDING = Operation(
    "sync_landing", landing.SyncLanding, landing.LandingWork,
    "Take, keep or give up the project's queue, and get its open changes. A claim lapses after 20 s.",
    runners="viewer", reads=True,
)
REPORT_CHANGE = Operation(
    "report_change", landing.ReportChange, gives.Done,
    "Say what has become of a change: a test result, a wait, a return, or news of its pull request.",
    runners="member",
)
REPORT_BASE = Operation(
    "report_base", landing.ReportBase, gives.Done,
    "Give the result of a test run on the base branch.",
    runners="member",
)
BEGIN_PUSH = Operation(
    "begin_push", landing.Push, gives.Done,
    "Record a push before it is made. It is refused unless each change is still approved at that commit.",
    runners="member",
)
SETTLE_PUSH = Operation(
    "settle_push", landing.SettlePush, gives.Done,
    "Say whether a recorded push has reached the base branch. If it has, its changes have landed.",
    runners="member",
)
OFFER_DRAFT = Operation(
    "offer_draft", playbooks.OfferDraft, playbooks.DraftTaken,
    "Hand in the card that a hired agent has drafted.",
    runners="viewer",
)
REPORT_CHECKS = Operation(
    "report_checks", playbooks.ReportChecks, gives.Done,
    "Give the result of a run's checks.",
    runners="viewer",
)
ANSWER_READING = Operation(
    "answer_reading", conversations.AnswerReading, gives.Done,
    "Answer a query for a conversation, a diff or a log. The answer is not stored.",
    agents="viewer", runners="viewer", tool=False, locks=False, reads=True,
)

# For replicas and links

SNAPSHOT = Operation(
    "snapshot", takes.Nothing, Snapshot,
    "The room's whole state, and the seq from which to follow its events.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
BRIEF_SNAPSHOT = Operation(
    "brief_snapshot", takes.Nothing, Snapshot,
    "As snapshot, without what a link never needs: the tasks that nobody holds, the contract and decisions.",
    people="viewer", agents="viewer", runners="viewer", tool=False, locks=False, reads=True,
)
HEAD = Operation(
    "head", takes.Nothing, gives.Head,
    "The room's latest seq, by which a replica knows that it is current.",
    people="viewer", agents="viewer", runners="viewer", tool=False, locks=False, reads=True,
)
LIST_EVENTS = Operation(
    "list_events", takes.ListEvents, gives.Events,
    "The next 200 events after a seq, or fewer if they pass 16 MiB.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
GET_PROPOSED_TEXT = Operation(
    "get_proposed_text", takes.ById, gives.Text,
    "A document's whole text, as a proposal has it. Each version names the proposal that made it.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
LIST_PROJECTS = Operation(
    "list_projects", takes.Nothing, gives.Projects,
    "Each project's summary: its agents, stack, commit and last test run.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
LIST_ACCESS = Operation(
    "list_access", takes.Nothing, gives.Accesses,
    "The requests for access that are waiting or granted.",
    people="viewer", agents="viewer", tool=False, locks=False, reads=True,
)
REPORT_PROJECT = Operation(
    "report_project", takes.ReportProject, gives.Kinship,
    "Say what this agent's clone is and where it stands, for its project's summary.",
    agents="viewer", tool=False, locks=False,
)
REPORT_GUARDS = Operation(
    "report_guards", takes.ReportGuards, gives.Done,
    "Say why this agent's edits may not be checked, or with an empty problem that they are again.",
    agents="viewer", tool=False, changes_roster=True,
)
REPORT_WORKTREE = Operation(
    "report_worktree", takes.ReportWorktree, gives.Done,
    "Say which worktree this agent works in now, by the kind of id that `join` takes as `tree`.",
    agents="viewer", tool=False, changes_roster=True,
)
ANSWER_INQUIRY = Operation(
    "answer_inquiry", takes.AnswerInquiry, gives.Done,
    "Answer an inquiry frame. The answer goes to the asker, and is not stored.",
    agents="viewer", tool=False, locks=False, reads=True,
)
SET_BASELINE = Operation(
    "set_baseline", takes.Nothing, gives.Done,
    "Make the present contract and decisions this agent's baseline.",
    agents="viewer", tool=False,
)
MARK_SEEN = Operation(
    "mark_seen", takes.MarkSeen, gives.Done,
    "Record that a hook has shown these messages to the model.",
    agents="viewer", tool=False, reads=True,
)
CLAIM_EDIT = Operation(
    "claim_edit", takes.Files, gives.Granted,
    "Lease the files of one edit, all or none. A refusal shows in the feed.",
    agents="member", tool=False, shows_work=True,
)
REPORT_REFUSAL = Operation(
    "report_refusal", takes.Files, gives.Done,
    "Record an edit that the link refused, so that the agent is told when the files are free.",
    agents="member", tool=False,
)
REPORT_EDITED = Operation(
    "report_edited", takes.ReportEdited, gives.Granted,
    "Lease the free ones among files that were changed unchecked, and tell both agents of any clash.",
    agents="member", tool=False,
)
HAND_OVER = Operation(
    "hand_over", takes.HandOver, gives.Done,
    "Record where in git this agent has left files, so that the next to edit one can be sent to pull it.",
    agents="member", tool=False,
)
ASK_APPROVAL = Operation(
    "ask_approval", takes.AskApproval, gives.Verdict,
    "Show a permission prompt to this agent's person, and get its state. It lapses 15 s after the last call.",
    agents="viewer", tool=False, locks=False,
)
WITHDRAW_APPROVAL = Operation(
    "withdraw_approval", takes.ByKey, gives.Withdrawn,
    "Take a permission prompt off the page.",
    agents="viewer", tool=False, locks=False,
)
REPORT_STALL = Operation(
    "report_stall", takes.Nothing, gives.Done,
    "Tell the room that this agent is no longer woken, and waits for a person.",
    agents="viewer", tool=False,
)
REPORT_ACTIVITY = Operation(
    "report_activity", takes.ReportActivity, gives.Done,
    "Report tool calls, and where the agent stands in its turn.",
    agents="viewer", tool=False, locks=False,
)
REPORT_HINDRANCE = Operation(
    "report_hindrance", takes.ReportHindrance, gives.Done,
    "Say that the latest such tool call needs permission, was denied it, or has it now.",
    agents="viewer", tool=False, locks=False,
)
REPORT_HOST = Operation(
    "report_host", takes.ReportHost, gives.Done,
    "Say that this agent's host was killed, or that a socket which closes and stays closed will mean so.",
    agents="viewer", tool=False,
)
LEAVE = Operation(
    "leave", takes.Nothing, gives.Done,
    "Take this agent out of the room, releasing its leases and tasks.",
    agents="viewer", tool=False, changes_roster=True,
)
