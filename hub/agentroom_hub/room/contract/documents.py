"""The contract: named, versioned Markdown documents."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import fields, limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Document, Proposal
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles

# Leaves space in a tool's result for its heading.
PAGE_BYTES = limits.PAGE_BYTES - 1000

# Every column but the large ones.
PROPOSAL = "id, doc, base_version, reason, author, status, reviewer, note, unreviewed, deprecates"


class Version(Document, kw_only=True):
    content: str


async def latest(act: Act) -> list[Document]:
    return await act.rows(
        Document, "SELECT DISTINCT ON (doc) * FROM documents WHERE room = %(room)s ORDER BY doc, version DESC"
    )


async def open_proposals(act: Act) -> list[Proposal]:
    return await act.rows(
        Proposal, f"SELECT {PROPOSAL} FROM proposals WHERE room = %(room)s AND status = 'open' ORDER BY id"
    )


async def version_of(act: Act, doc: str, version: int | None = None) -> Version | None:
    """The latest, unless one is named."""
    return await act.row(
        Version,
        """SELECT d.*, p.content FROM documents d JOIN proposals p ON (p.room, p.id) = (d.room, d.proposal)
           WHERE d.room = %(room)s AND d.doc = %(doc)s AND d.version = coalesce(%(version)s, d.version)
           ORDER BY d.version DESC LIMIT 1""",
        doc=doc,
        version=version,
    )


@handles(ops.GET_CONTRACT)
async def get_contract(act: Act, given: takes.GetContract) -> gives.Contract:
    contract = gives.Contract(await latest(act), await open_proposals(act))
    if not given.doc:
        if given.version:
            raise Refusal(Code.INVALID, "`version` needs `doc`, the document to read.")
        return contract
    found = await version_of(act, fold(" ".join(given.doc.split())), given.version)
    if found is None:
        there = (
            quoting.listed((f"{each.doc} v{each.version}" for each in contract.documents), 30) or "none yet"
        )
        wanted = quoting.inline(given.doc, 64) + (f" v{given.version}" if given.version else "")
        raise Refusal(Code.NOT_FOUND, f"The contract has no {wanted}. Its documents are: {there}.")
    contract.doc, contract.version, contract.deprecated = found.doc, found.version, found.deprecated
    contract.content, contract.next = quoting.page(found.content, given.offset, PAGE_BYTES)
    return contract


def apply_edits(content: str, edits: list[takes.Edit]) -> str:
    for number, edit in enumerate(edits, 1):
        old, new = fields.document(edit.old, "old"), fields.document(edit.new, "new")
        if (count := content.count(old)) != 1:
            cure = (
                "Include more of the text around it."
                if count
                else "Copy it exactly, without the '> ' of a quote, and with < for &lt;."
            )
            raise Refusal(
                Code.INVALID, f"The `old` text of edit {number} occurs {count} times, not once. {cure}"
            )
        content = fields.document(content.replace(old, new), "the edited document")
    return content
