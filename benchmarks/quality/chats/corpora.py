"""Conversations, read from a corpus file or generated."""

import csv
import io
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from benchmarks.quality import sentences


class CorpusError(Exception):
    """A corpus file cannot be read."""


@dataclass
class Turn:
    question: str
    tool_results: list[str] = field(default_factory=list)
    answer: str = ""


@dataclass(frozen=True)
class Conversation:
    user: str
    turns: list[Turn]
    system: str = ""
    summary: str = ""
    """What the user said, in someone else's words."""


def read_corpus(path: Path) -> list[Conversation]:
    """Reads MTS-Dialog from .csv, Taskmaster-4 from .json and chat messages from .jsonl."""
    readers = {".csv": _mts_dialog, ".json": _taskmaster, ".jsonl": _chat_messages}
    if not (reader := readers.get(path.suffix.lower())):
        raise CorpusError(f"{path}: the name must end in one of {', '.join(readers)}")
    try:
        text = path.read_text("utf-8-sig", errors="replace")
        conversations = [each for each in reader(text) if each.turns]
    except (OSError, ValueError, csv.Error) as error:
        raise CorpusError(f"{path}: {error}") from error
    if len({each.user for each in conversations}) < 2:
        raise CorpusError(f"{path}: it needs conversations of at least two users")
    return conversations


def generated_corpus(seed: int, users: int) -> list[Conversation]:
    """Each user states a short and a long fact, and then gets an answer that uses the short one."""
    rng = random.Random(f"chats {seed}")
    conversations = []
    for number in range(users):
        (fact, question, answer), memory = sentences.personal_exchange(rng), sentences.memory(rng)
        turns = [
            Turn("What can you do for me?", answer=sentences.WELCOME),
            Turn(fact, answer="Noted."),
            Turn(memory.text, answer="I will remember that."),
            Turn(question, answer=answer),
        ]
        conversations.append(Conversation(f"user-{number}", turns, summary=memory.reworded))
    return conversations


def _turns(messages: Iterable[tuple[str, str]]) -> list[Turn]:
    """Groups (role, text) pairs into turns. Consecutive messages of one speaker are joined."""
    turns: list[Turn] = []
    for role, text in messages:
        if role not in ("user", "assistant", "tool") or not text:
            continue
        if role == "user" and (not turns or turns[-1].answer):
            turns.append(Turn(text))
            continue
        if not turns:  # the assistant spoke first, but a request needs an input
            turns.append(Turn("Hello."))
        turn = turns[-1]
        if role == "user":
            turn.question += f" {text}"
        elif role == "tool":
            turn.tool_results.append(text)
        else:
            turn.answer = f"{turn.answer} {text}".lstrip()
    return turns


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class _Chat(msgspec.Struct):
    messages: list[_Message]
    user: str | int | None = None
    summary: str | None = None


def _chat_messages(text: str) -> Iterator[Conversation]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            chat = msgspec.json.decode(line, type=_Chat)
        except msgspec.DecodeError as error:
            raise ValueError(f"line {number}: {error}") from error
        yield Conversation(
            user=f"line-{number}" if chat.user is None else str(chat.user),
            turns=_turns((message.role, message.text) for message in chat.messages),
            system="\n".join(each.text for each in chat.messages if each.role == "system"),
            summary=chat.summary or "",
        )


class _Annotation(msgspec.Struct):
    name: str
    value: str = ""


class _Utterance(msgspec.Struct):
    speaker: str
    text: str
    annotations: list[_Annotation] = []


class _Dialogue(msgspec.Struct):
    conversation_id: str
    utterances: list[_Utterance]


def _taskmaster(text: str) -> Iterator[Conversation]:
    """An utterance's annotations hold the API calls that followed it."""
    try:
        dialogues = msgspec.json.decode(text, type=list[_Dialogue])
    except msgspec.DecodeError as error:
        raise ValueError(f"not a data file of Taskmaster-4: {error}") from error
    for dialogue in dialogues:
        messages = []
        for said in dialogue.utterances:
            messages.append((said.speaker, said.text))
            messages += [("tool", a.value) for a in said.annotations if a.name == "response"]
        yield Conversation(dialogue.conversation_id, _turns(messages))


_SPEAKER = re.compile(r"\b(Doctor|Patient|Guest_family|Guest_clinician)(?:_\d)?:")


def _mts_dialog(text: str) -> Iterator[Conversation]:
    """Clinicians play the assistant, and the patient and their family the user."""
    rows = csv.DictReader(io.StringIO(text), restval="")
    if not {"dialogue", "section_text"} <= set(rows.fieldnames or ()):
        raise ValueError("not a file of MTS-Dialog: it needs the columns dialogue and section_text")
    for number, row in enumerate(rows):
        _, *parts = _SPEAKER.split(row["dialogue"])
        messages = (
            ("user" if speaker in ("Patient", "Guest_family") else "assistant", said.strip())
            for speaker, said in zip(parts[::2], parts[1::2], strict=True)
        )
        yield Conversation(f"patient-{number}", _turns(messages), summary=row["section_text"])
