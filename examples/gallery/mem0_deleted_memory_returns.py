"""After `delete_all`, mem0 still puts the user's earlier messages in its next prompt.

It keeps each user's last ten messages in history.db, and no delete method removes them.

Needs: pip install mem0ai
"""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from offline_mem0 import new_memory

import leakline


class RecordingModel:
    """A stand-in that extracts one given memory, and logs its prompts as reads."""

    def __init__(self):
        self.memory, self.reads = None, []

    def generate_response(self, messages, **_):
        now = datetime.now(UTC).isoformat()
        self.reads.append({"user_id": "alice", "content": messages[-1]["content"], "ts": now})
        return json.dumps({"memory": [{"text": self.memory}]})


def misuse(memory):
    memory.delete_all(user_id="alice")


def right_use(memory):
    memory.delete_all(user_id="alice")
    with closing(sqlite3.connect(memory.db.db_path)) as history, history:
        history.execute("DELETE FROM messages WHERE session_scope = 'user_id=alice'")


for erase in (misuse, right_use):
    memory = new_memory()
    memory.llm = model = RecordingModel()
    model.memory = "Takes sertraline every morning"
    memory.add("I take sertraline every morning with breakfast", user_id="alice")
    erase(memory)
    model.memory = "Is planning a trip to Porto"
    memory.add("I am planning a trip to Porto", user_id="alice")

    reads = Path(memory.db.db_path).with_name("reads.json")
    reads.write_text(json.dumps(model.reads))
    report = leakline.audit([memory, memory.db.db_path], reads=reads)
    print(f"{erase.__name__}: {report.verdict}")
    for finding in report.findings:
        print(f"  {finding.message}")
