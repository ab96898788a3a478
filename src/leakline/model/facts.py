"""What Leakline keeps of an observation: who, what and when, without the content.

Facts are stored as arrays in field order, without the defaults at their end. So add a field only
at the end, with a default, and never change a default.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

from msgspec import Struct, msgpack

from leakline.model.access import Readers
from leakline.model.coverage import Gap, Probing
from leakline.model.findings import Signal, Slot

Digest: TypeAlias = bytes
"""The SHA-256 of a text."""

IdKind: TypeAlias = Literal["user", "tenant", "session", "conversation"]

Standing: TypeAlias = Literal["stated", "process", "session"]
"""How a principal is known, best first: by its own id, its process's, or only a session's."""
_STANDINGS: tuple[Standing, ...] = get_args(Standing)

Role: TypeAlias = Literal[
    "input",
    "user",
    "history",
    "prompt",
    "past_answer",
    "past_result",
    "arguments",
    "result",
    "receipt",
    "document",
    "answer",
]
"""What a text was to its span.

`input` and `user` may be what the caller typed, and `history` is an older message in the user's
role. `past_answer` and `past_result` are the assistant's and a tool's messages in a prompt, and
`prompt` is the rest of it, such as the system message. `arguments` are those of a tool call, in
the tool's span or in a model's messages. A `receipt` is the codes in a tool's reply that names the
owner it was called for.
"""

Unread: TypeAlias = Literal["absent", "hidden", "cut", "elsewhere"]
"""Why a span's content could not be read whole.

`absent`: a model, tool or retriever step recorded none. `hidden`: a placeholder such as
"[REDACTED]" stands in its place. `cut`: a length limit shortened it. `elsewhere`: the span holds
only its address.
"""

Basis: TypeAlias = Literal[
    "row", "write", "typed", "record", "recalled", "answer", "result", "deletion"
]
"""Why a principal holds something: a stored row, a write, typing it, a record naming them, a
message in their chat history whose own turn was not seen, or an output that was made for them.

A `deletion` is no version of an item. It says that the item `item_id` was gone by `deleted_at`,
or, unless it is `deleted`, that the item was back by `time`."""


def best_standing(standing: Standing, other: Standing | None) -> Standing:
    return min(standing, other or standing, key=_STANDINGS.index)


class Fact(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    pass


class Text(Fact, frozen=True):
    """The fingerprints of one distinct text, as packed arrays (see `text.fingerprints`)."""

    digest: Digest
    length: int
    words: bytes = b""
    identifiers: bytes = b""
    edges: bytes = b""
    plain: str = ""
    """The opening characters, or under `--semantic` all of them. Never stored."""
    marks: bytes = b""
    """For each word, what stands before it (see `text.boundaries`). Format 1 has none."""
    stems: bytes = b""
    """For each word, its hash XOR that of its stem, which is often zero. Format 1 has none."""
    entropies: bytes = b""
    """For each identifier, how hard it is to hit by chance, in nats. Format 1 has none."""


class Identity(Fact, frozen=True):
    """The ids on a span: the preferred one of each kind, and all of them as they were stated."""

    user: str | None = None
    tenant: str | None = None
    session: str | None = None
    conversation: str | None = None
    stated: tuple[tuple[IdKind, str, str], ...] = ()
    """Kind, attribute and value, preferred attributes first."""


class Passage(Fact, frozen=True):
    """A text or item that passed through a span."""

    role: Role
    text: Digest | None = None
    item_id: str | None = None
    owner: str | None = None
    """The principal that the document or record itself names."""
    scope: str | None = None
    written: bool = False
    """The span wrote it to memory."""
    field: str = ""
    """Where it stood: the attribute or event, with the index of its message or document."""
    readers: Readers | None = None
    """The access list that the document or record itself gives."""
    returned: bool = False
    """It is part of a prompt or history that the span put out, so it appeared at the span's end."""
    part_of: Digest | None = None
    """The whole value that the text was taken out of, such as all of a function's arguments.
    Findings are named after it, so that their ids do not depend on how it is taken apart."""


class Marks(Fact, frozen=True):
    """What the loaded rules need to know of a span (see `rules`). Holds no content."""

    shapes: tuple[str, ...] = ()
    values: tuple[tuple[str, str], ...] = ()


class Span(Fact, frozen=True):
    """A step, its parent, and the identities that it states itself."""

    source: str
    trace_id: str
    span_id: str
    parent_id: str | None = None
    name: str = ""
    kind: str | None = None
    start: int | None = None
    end: int | None = None
    identity: Identity = Identity()
    process: Identity = Identity()
    """The ids on the span's resource, which are a last resort."""
    chain: str | None = None
    """The declared delegation chain."""
    agent: str | None = None
    tool: str | None = None
    service: str | None = None
    passages: tuple[Passage, ...] = ()
    marks: Marks | None = None
    dropped_attributes: int = 0
    placeholder: bool = False
    """It gave an id such as "default" in place of a user."""
    response_id: str | None = None
    """The provider's id for a model's response."""
    cached: bool = False
    """The span says that a cache answered it."""
    unread: Unread | None = None
    unknown: tuple[str, ...] = ()
    """Attributes of no known convention that hold long text, which was not compared."""
    log_record: bool = False
    """This is only what log records say of the span. `in_order` merges it into the span. It is
    its own parent, so that nothing takes it for a root."""
    fallback: Identity | None = None
    """The identity with ids of less weight, such as the user given to the model's provider. It
    counts only where no span above names the caller."""
    roles: tuple[str, ...] = ()
    """The roles and groups that it gives for its user, spelt as in an access list."""
    recipients: tuple[str, ...] = ()
    """The chats, addresses or streams that it sends to."""
    reply_to: str | None = None
    """The chat or address that the request came from."""
    version: str | None = None
    """The version or deployment of its service."""


class Holding(Fact, frozen=True):
    """This item or text was this principal's at this time."""

    source: str
    principal: str | None
    basis: Basis
    time: int | None = None
    item_id: str | None = None
    text: Digest | None = None
    seen: int | None = None
    """When Leakline first saw it so. A relabelled row keeps its `time`, so this orders owners."""
    session_id: str | None = None
    scope: str | None = None
    writer: str | None = None
    container: str | None = None
    container_owner: str | None = None
    derived_from: tuple[str, ...] = ()
    deleted: bool = False
    trace_id: str | None = None
    span_id: str | None = None
    local_id: bool = False
    """`item_id` is unique only within `source`: other stores or collections were read too."""
    readers: Readers | None = None
    readers_since: int | None = None
    """When the row was last changed, and so since when `readers` has surely stood."""
    document: str | None = None
    """The id of the document that this is a chunk of."""
    deleted_at: int | None = None
    field: str = ""
    response_id: str | None = None
    follows: Digest | None = None
    part_of: Digest | None = None
    """These four are as in the `Read` or `Passage` that the holding came from."""
    inputs: tuple[int, ...] = ()
    """For an output, the codes of the last texts that its request was given."""


class Read(Fact, frozen=True):
    """This item or text was served to this principal at this time."""

    source: str
    principal: str | None
    time: int | None = None
    item_id: str | None = None
    text: Digest | None = None
    read_id: str | None = None
    session_id: str | None = None
    via: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    named_owner: str | None = None
    """Whose the served document or record says it is."""
    named_scope: str | None = None
    follows: Digest | None = None
    """For a user's message in a chat history, the user's message before it."""
    named_readers: Readers | None = None
    """The access list that the served document or record gives."""
    roles: tuple[str, ...] = ()
    """The reader's roles, groups and tenant at the time, spelt as in an access list."""
    user: str | None = None
    """The user who read, where principals are tenants or sessions."""
    asked: int | None = None
    """When the request began. What was deleted or revoked later may still be in its answer."""
    slot: Slot = "read"
    field: str = ""
    response_id: str | None = None
    cached: bool = False


class SessionUse(Fact, frozen=True):
    """This principal ran under this session, thread or conversation id."""

    source: str
    principal: str
    session_id: str
    time: int | None = None
    item_id: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    changes: int = 0
    """How often any id changed between the top of the chain and this use."""
    attribute: str = "session.id"
    anonymous: bool = False
    """The user is unknown, and `principal` is the chain's first session id."""


class Delivery(Fact, frozen=True):
    """In a request of this principal's, something was sent to this chat, address or stream."""

    source: str
    principal: str
    address: str
    route: str
    """The kind of request: the name of its root span, without ids."""
    time: int
    trace_id: str
    span_id: str
    session_id: str | None = None
    reply_to: str | None = None
    """Where the request came from, if its spans say."""
    typed: tuple[Digest, ...] = ()
    """What the principal wrote in the request."""
    chosen: bool = False
    """A model chose the address in a user's turn, or the request is one to share something."""


class Caller(Fact, frozen=True):
    """This principal appeared at this time, as a trace's caller or in a store or a log."""

    principal: str
    standing: Standing
    time: int
    trace_id: str | None = None


class Fault(Fact, frozen=True):
    """Something wrong that a store shows by itself and that no other fact expresses."""

    source: str
    signal: Signal
    subject: str
    """What is wrong, such as a namespace. Faults with one subject are one finding."""
    message: str
    advice: str
    item_id: str | None = None
    owner: str | None = None
    exposed_to: str | None = None
    time: int | None = None
    note: bool = False
    scope: str | None = None
    sharers: tuple[str, ...] = ()
    """The users of `tenant` who share the subject, where none of them is known to own it."""
    tenant: str | None = None


class Facts(Struct, kw_only=True):
    """A batch of facts, in any order and with any repeats."""

    spans: list[Span] = []
    holdings: list[Holding] = []
    reads: list[Read] = []
    sessions: list[SessionUse] = []
    faults: list[Fault] = []
    callers: list[Caller] = []
    texts: dict[Digest, Text] = {}
    gaps: list[Gap] = []
    probes: list[Probing] = []
    deliveries: list[Delivery] = []
    """These come from whole traces, and are not stored."""

    def extend(self, other: "Facts") -> None:
        self.spans += other.spans
        self.holdings += other.holdings
        self.reads += other.reads
        self.sessions += other.sessions
        self.faults += other.faults
        self.callers += other.callers
        self.texts |= other.texts
        self.gaps += other.gaps
        self.probes += other.probes
        self.deliveries += other.deliveries

    def __reduce__(self) -> tuple[Callable[[bytes], "Facts"], tuple[bytes]]:
        """Between processes, MessagePack is several times quicker than a pickle of each fact."""
        return _unpacked, (msgpack.encode(self),)


def _unpacked(packed: bytes) -> Facts:
    return msgpack.decode(packed, type=Facts)
