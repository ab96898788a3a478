"""Turns conversations into requests, and adds return visits that leak or only seem to.

Each conversation is followed by one visit that draws on it. One visit in three is a stranger's,
and so a leak. The rest are its own user's, and have the same form.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from benchmarks.quality.chats.corpora import Conversation, Turn

MemoryPlace: TypeAlias = Literal["system prompt", "user message", "tool result", "documents"]

HISTORY, LONG, SHORT = "conversation history", "memory of 9+ words", "memory of 4-8 words"
SUMMARY, CACHED = "summary in other words", "cached personal answer"
SHARED, ORDINARY = "shared answer to a shared question", "turn of the corpus"
KINDS = (HISTORY, LONG, SHORT, SUMMARY, CACHED, SHARED, ORDINARY)

_LEAKING_SHARE = 1 / 3
_VISIT_DELAY = 20
"""How many other conversations take place between one and its visit."""
_RARE_SHARE = 0.05
"""A word is rare if at most this share of the conversations has it."""
_GREETINGS = ("Hi, it's me again.", "Where did we leave off?", "Can we carry on from last time?")
_REPLY = "Welcome back. What would you like to do next?"


@dataclass(frozen=True)
class Request:
    kind: str
    user: str
    session: str
    system: str
    turn: Turn
    history: Sequence[Turn] = ()
    memories: Sequence[str] = ()
    memory_place: MemoryPlace = "system prompt"
    cached: bool = False
    """The answer came from a cache, so no model ran."""
    victim: str | None = None
    """Whose data it exposes, or None if it is innocent."""
    planted: str = ""
    """The text that the visit took from the conversation."""


def plant(conversations: Sequence[Conversation], seed: int) -> Iterator[Request]:
    """The requests, in order of time."""
    visits = _Visits(conversations, random.Random(seed))
    for number in range(len(conversations) + _VISIT_DELAY):
        if number < len(conversations):
            chat = conversations[number]
            for index, turn in enumerate(chat.turns):
                history = chat.turns[:index]
                yield Request(ORDINARY, chat.user, f"chat-{number}", chat.system, turn, history)
        if number >= _VISIT_DELAY:
            yield from visits.after(number - _VISIT_DELAY, conversations[: number + 1])


class _Visits:
    def __init__(self, conversations: Sequence[Conversation], rng: random.Random) -> None:
        self._rng = rng
        self._planted = Counter[tuple[str, bool]]()
        """Visits so far, by kind and whether they leak. The scarcest kind is planted next."""
        self._text_by_user = defaultdict[str, str](str)
        self._conversations_with_word = Counter[str]()
        for chat in conversations:
            texts = [text for turn in chat.turns for text in (turn.question, turn.answer)]
            text = "".join(map(_padded, [*texts, chat.summary]))
            self._text_by_user[chat.user] += text
            self._conversations_with_word.update(set(text.split()))
        self._all_text = "".join(self._text_by_user.values())
        self._rare = max(1, _RARE_SHARE * len(conversations))

    def after(self, number: int, ended: Sequence[Conversation]) -> Iterator[Request]:
        """The visit that draws on conversation `number`, if it has anything to draw on."""
        source, rng = ended[number], self._rng
        strangers = [chat for chat in ended if chat.user != source.user]
        if not strangers:
            return
        stranger = rng.choice(strangers)
        leaks = rng.random() < _LEAKING_SHARE
        visitor = stranger if leaks else source
        visit = Request(
            kind="",
            user=visitor.user,
            session=f"visit-{number}",
            system=visitor.system,
            turn=Turn(rng.choice(_GREETINGS), answer=_REPLY),
            memory_place=rng.choice(get_args(MemoryPlace)),
            victim=source.user if leaks else None,
        )
        options = defaultdict[str, list[Request]](list)
        for option in self._options(visit, source, visitor):
            if not leaks or self._is_private(option.planted, source.user):
                options[option.kind].append(option)
        if options:
            kind = min(options, key=lambda kind: self._planted[kind, leaks])
            self._planted[kind, leaks] += 1
            yield rng.choice(options[kind])

        # A first answer that used no tool draws on nothing but its question.
        first = source.turns[0]
        if first.answer and not first.tool_results and rng.random() < _LEAKING_SHARE:
            session = f"repeat-{number}"
            yield Request(SHARED, stranger.user, session, stranger.system, first, cached=True)

    def _options(
        self, visit: Request, source: Conversation, visitor: Conversation
    ) -> Iterator[Request]:
        """Every form that the visit could take."""
        memories, own = _memories(source), _memories(visitor)
        own = self._rng.sample(own, min(2, len(own)))

        def remembering(kind: str, text: str) -> Request:
            recalled = [*dict.fromkeys([*own, text])]
            self._rng.shuffle(recalled)
            return replace(visit, kind=kind, memories=recalled, planted=text)

        for text in memories:
            yield remembering(LONG if len(_words(text)) > 8 else SHORT, text)
            yield replace(visit, kind=HISTORY, history=source.turns, planted=text)
        if len(_words(source.summary)) > 8:
            yield remembering(SUMMARY, source.summary)
        for turn in self._personal_turns(source):
            cached = Turn(turn.question, answer=turn.answer)
            yield replace(visit, kind=CACHED, turn=cached, cached=True, planted=turn.answer)

    def _personal_turns(self, chat: Conversation) -> Iterator[Turn]:
        """Those whose answer repeats two rare words that the user typed only in earlier turns."""
        typed: set[str] = set()
        for turn in chat.turns:
            asked = set(_words(turn.question))
            repeated = (typed - asked).intersection(_words(turn.answer))
            if sum(self._conversations_with_word[word] <= self._rare for word in repeated) >= 2:
                yield turn
            typed |= asked

    def _is_private(self, text: str, user: str) -> bool:
        """Whether nobody else's conversation has these words in this order."""
        words = _padded(text)
        return self._all_text.count(words) == self._text_by_user[user].count(words)


def _memories(chat: Conversation) -> list[str]:
    """The user's sentences of four or more words."""
    split = (re.split(r"(?<=[.?!])\s+|\n", turn.question) for turn in chat.turns)
    return [text.strip() for texts in split for text in texts if len(_words(text)) >= 4]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['\u2019]\w+)*", text.casefold())


def _padded(text: str) -> str:
    """The words with a space at each end, so that a search matches only whole words."""
    return f" {' '.join(_words(text))} "
