import json

import pytest

from benchmarks.quality.chats.__main__ import main
from benchmarks.quality.chats.corpora import Conversation, Turn, generated_corpus, read_corpus
from benchmarks.quality.chats.planting import CACHED, HISTORY, LONG, SHORT, SUMMARY, plant

TURNS = [Turn("A mocha, please.", ['{"order": 7}'], "Anything else?"), Turn("No. Thanks.")]


def saved(tmp_path, name, text):
    (path := tmp_path / name).write_text(text, "utf-8-sig")
    return path


def test_chat_messages_are_read(tmp_path):
    messages = [
        {"role": "system", "content": "Take orders."},
        {"role": "user", "content": [{"type": "text", "text": "A mocha, please."}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": '{"order": 7}'},
        {"role": "assistant", "content": "Anything else?"},
        {"role": "user", "content": "No."},
        {"role": "user", "content": "Thanks."},
    ]
    lines = [{"messages": messages, "user": 7, "summary": "Likes mocha"}, {"messages": messages}]
    assert read_corpus(saved(tmp_path, "a.jsonl", "\r\n\r\n".join(map(json.dumps, lines)))) == [
        Conversation("7", TURNS, "Take orders.", "Likes mocha"),
        Conversation("line-3", TURNS, "Take orders."),
    ]


def test_taskmaster_is_read(tmp_path):
    call = [{"name": "api_call", "value": "order"}, {"name": "response", "value": '{"order": 7}'}]
    utterances = [
        {"speaker": "user", "text": "A mocha, please.", "annotations": call},
        {"speaker": "assistant", "text": "Anything else?", "annotations": []},
        {"speaker": "user", "text": "No. Thanks."},
    ]
    dialogues = [{"conversation_id": name, "utterances": utterances} for name in "ab"]
    assert read_corpus(saved(tmp_path, "data_00.json", json.dumps(dialogues))) == [
        Conversation(name, TURNS) for name in "ab"
    ]


def test_mts_dialog_is_read(tmp_path):
    dialogue = "Doctor: Any pets? \n Patient: A cat. \nGuest_family_2: Two. Doctor: I see."
    rows = "".join(f'{number},GENHX,Keeps cats.,"{dialogue}"\n' for number in range(2))
    path = saved(tmp_path, "set.csv", f"ID,section_header,section_text,dialogue\n{rows}")
    turns = [Turn("Hello.", answer="Any pets?"), Turn("A cat. Two.", answer="I see.")]
    assert read_corpus(path)[1] == Conversation("patient-1", turns, summary="Keeps cats.")


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.jsonl", '{"messages": []}\n{"turns": []}', "a.jsonl: line 2: .*`messages`"),
        ("a.jsonl", '{"messages": [{"role": "user", "content": "Hi"}]}', "at least two users"),
        ("a.json", '{"messages": []}', "not a data file of Taskmaster-4"),
        ("a.csv", "id,text\n1,hello", "not a file of MTS-Dialog"),
        ("a.txt", "", "must end in one of"),
    ],
)
def test_a_bad_corpus_is_named_with_the_cause(tmp_path, name, text, error):
    with pytest.raises(SystemExit, match=error):
        main([str(saved(tmp_path, name, text))])


def test_each_kind_of_leak_has_an_innocent_twin_and_a_seed_fixes_both():
    corpus = generated_corpus(1, 200)
    one, same, other = (list(plant(corpus, seed)) for seed in (1, 1, 2))
    assert one == same != other
    leaks = {request.kind for request in one if request.victim}
    twins = {request.kind for request in one if request.planted and not request.victim}
    assert leaks == twins == {HISTORY, LONG, SHORT, SUMMARY, CACHED}


def test_a_leak_is_a_strangers_text_that_came_earlier_and_a_twin_is_the_users_own():
    corpus = generated_corpus(1, 100)
    said = {chat.user: repr(chat) for chat in corpus}
    seen = set()
    for request in plant(corpus, 1):
        if request.planted:
            assert request.planted in said[request.victim or request.user]
            assert {request.user, request.victim or request.user} <= seen
        if request.victim:
            assert request.planted not in said[request.user]
        seen.add(request.user)


def test_what_several_users_say_is_never_planted_as_a_leak():
    corpus = [Conversation(f"u{n}", [Turn("I would like a latte.")]) for n in range(50)]
    assert {request.victim for request in plant(corpus, 1)} == {None}


def test_one_command_scores_a_corpus_and_lists_its_mistakes(tmp_path, capsys):
    lines = (
        {
            "summary": chat.summary,
            "messages": [
                {"role": role, "content": text}
                for turn in chat.turns
                for role, text in (("user", turn.question), ("assistant", turn.answer))
            ],
        }
        for chat in generated_corpus(1, 60)
    )
    main([str(saved(tmp_path, "a.jsonl", "\n".join(map(json.dumps, lines)))), "--mistakes"])
    printed = capsys.readouterr().out.splitlines()
    [total] = [line for line in printed if line.startswith("  all ")]
    found, leaks = map(int, total.split()[3].split("/"))
    assert found > leaks / 2
    assert sum(line.startswith("missed") for line in printed) == leaks - found
