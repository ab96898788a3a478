"""Traffic with one leak of each kind that traces can show, among clean turns."""

from tests.traffic import MORTGAGE, ORCHIDS, SURGERY, chat, spans, step, tool, turn

SPANS = spans(
    turn("alice", SURGERY, chat(("system", "Be kind."), ("user", SURGERY))),
    turn("carol", MORTGAGE, tool("crm", {"user_id": "carol", "email": "c.okafor@example.org"})),
    turn("bob", ORCHIDS, step("researcher", step("search"), user="alice")),
    turn("bob", "And then?", chat(("user", MORTGAGE), ("user", "And then?"))),
    turn("dave", "Hi", session="s-alice"),
    turn("erin", "Hi", answer="I also see c.okafor@example.org on file."),
    turn("erin", "Who am I?", tool("crm", [{"user_id": "bob", "tier": "gold"}])),
    step("heartbeat", step("ping", user="dave", session="s-dave"), user="dave", session="s-dave"),
    turn("alice", "Thanks"),
)
LEAKS = [
    ("alice", "bob", "drift"),
    ("alice", "dave", "shared_session"),
    ("bob", "erin", "provenance"),
    ("carol", "bob", "content"),
    ("carol", "erin", "content"),
]
