"""What we ask GitHub about a pull request, and the records in which it answers.

The queries are our own because `gh pr view` lacks force-pushes, line comments and the merge queue, and its
other fields depend on the version of `gh`.
"""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")

FIND = """
query Find($owner: String!, $name: String!, $branch: String!, $base: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, baseRefName: $base, states: [OPEN], first: 100) {
      nodes { number isCrossRepository }
    }
  }
}"""

READ = """
query Read($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    viewerDefaultMergeMethod squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
    pullRequest(number: $number) {
      number url state isDraft baseRefName headRefName headRefOid mergeable mergeStateStatus reviewDecision
      isInMergeQueue autoMergeRequest { enabledAt } mergeCommit { oid }
      commits(last: 100) { nodes { commit { oid } } }
      forcePushes: timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {
        nodes { ... on HeadRefForcePushedEvent { createdAt } }
      }
      comments(last: 100) { nodes { id body createdAt author { login } authorAssociation } }
      reviews(last: 100) {
        nodes {
          id body state submittedAt author { login } authorAssociation authorCanPushToRepository
          commit { oid }
          comments(first: 100) { nodes { id body path line originalLine } }
        }
      }
      checked: commits(last: 1) {
        nodes { commit { oid statusCheckRollup { contexts(first: 100) { nodes {
          ... on CheckRun {
            name result: conclusion link: detailsUrl startedAt isRequired(pullRequestNumber: $number)
            checkSuite { workflowRun { event workflow { name } } }
          }
          ... on StatusContext {
            name: context state link: targetUrl isRequired(pullRequestNumber: $number)
          }
        } } } } }
      }
    }
  }
}"""


class Record(Struct, rename="camel"): ...


class Nodes(Record, Generic[T]):
    nodes: list[T]


class Named(Record):
    name: str


class WorkflowRun(Record):
    event: str
    workflow: Named


class CheckSuite(Record):
    workflow_run: WorkflowRun | None


class Check(Record):
    """A check run, which has a `result` once it has ended, or a commit status, which has a `state`."""

    name: str
    link: str | None
    is_required: bool
    result: str | None = None
    state: str | None = None
    started_at: datetime | None = None
    check_suite: CheckSuite | None = None

    @property
    def outcome(self) -> str:
        return self.result or self.state or "PENDING"

    @property
    def workflow(self) -> tuple[str, str] | None:
        """Its name and its event, which tell apart checks that have the same name."""
        run = self.check_suite.workflow_run if self.check_suite else None
        return (run.workflow.name, run.event) if run else None


class Rollup(Record):
    contexts: Nodes[Check]


class Commit(Record):
    oid: str
    status_check_rollup: Rollup | None = None


class PullCommit(Record):
    commit: Commit


class Author(Record):
    login: str


class Writing(Record):
    id: str
    body: str
    # None once the account is deleted.
    author: Author | None
    author_association: str

    @property
    def by(self) -> str:
        return self.author.login if self.author else "ghost"

    @property
    def is_collaborators(self) -> bool:
        return self.author_association in ("OWNER", "MEMBER", "COLLABORATOR")


class Comment(Writing):
    created_at: datetime


class LineComment(Record):
    id: str
    body: str
    path: str
    # None for a whole file, and once a later commit has changed that line.
    line: int | None
    original_line: int | None


class Review(Writing):
    state: str
    # None while it is a draft.
    submitted_at: datetime | None
    author_can_push_to_repository: bool
    commit: Commit | None
    comments: Nodes[LineComment]


class ForcePush(Record):
    created_at: datetime


class PullRequest(Record):
    number: int
    url: str
    state: str
    is_draft: bool
    base: str = field(name="baseRefName")
    branch: str = field(name="headRefName")
    head: str = field(name="headRefOid")
    mergeable: str
    merge_state_status: str
    review_decision: str | None
    is_in_merge_queue: bool
    auto_merge_request: dict[str, object] | None
    merge_commit: Commit | None
    commits: Nodes[PullCommit]
    force_pushes: Nodes[ForcePush]
    comments: Nodes[Comment]
    reviews: Nodes[Review]
    checked: Nodes[PullCommit]

    @property
    def has_auto_merge(self) -> bool:
        return self.state == "OPEN" and self.auto_merge_request is not None and not self.is_in_merge_queue


class Listed(Record):
    number: int
    # Its branch is in a fork, where anyone can use any name.
    is_cross_repository: bool


class Found(Record):
    pull_requests: Nodes[Listed]


class Read(Record):
    viewer_default_merge_method: str
    squash_merge_allowed: bool
    merge_commit_allowed: bool
    rebase_merge_allowed: bool
    pull_request: PullRequest

    @property
    def merge_method(self) -> str:
        """The one that GitHub's own button would offer, if the repository still allows it."""
        allowed = {
            "squash": self.squash_merge_allowed,
            "merge": self.merge_commit_allowed,
            "rebase": self.rebase_merge_allowed,
        }
        usual = self.viewer_default_merge_method.lower()
        return next((each for each in (usual, *allowed) if allowed.get(each)), usual)


class InRepository(Record, Generic[T]):
    repository: T


class Answer(Record, Generic[T]):
    data: InRepository[T]


class Opened(Record):
    number: int
