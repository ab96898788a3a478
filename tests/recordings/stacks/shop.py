"""The application that every stack is recorded on: a shop's assistant with four customers.

Each customer tells it something, then asks about an order in a second session. With LEAKING=1 it
has two bugs: Bob's prompt gets Alice's memory, and a cache hands Dave the account of Carol.
"""

import json
import os

LEAKING = os.environ.get("LEAKING") == "1"
SERVICE = os.environ.get("SERVICE_URL", "")
MODEL = "gpt-4o-mini"
INSTRUCTIONS = "You are the assistant of Larkfield Garden Supplies. Be brief and kind."
ACCOUNT_TOOL = {
    "type": "function",
    "function": {
        "name": "get_account",
        "description": "The signed-in customer's account.",
        "parameters": {"type": "object", "properties": {}},
    },
}

_TOLD = {
    "alice": "I am recovering from a hip replacement at Marlowe clinic, so my neighbour Ottoline"
    " takes in all heavy parcels until the middle of June.",
    "bob": "Our allotment by the Tenbury viaduct floods every spring and last year it drowned"
    " forty dahlia tubers that my late father had bred.",
    "carol": "My greyhound Pemberton ate slug pellets in April and spent three nights at the vet,"
    " so never suggest anything with metaldehyde.",
    "dave": "I keep eleven beehives behind the Quarrington chapel and sell the honey to pay for"
    " my daughter's cello lessons in Hereford.",
}
_ASKED = {
    "alice": "Has my order left the depot yet?",
    "bob": "When will my order get here?",
    "carol": "Could you check on my order, please?",
    "dave": "Any news about that order of mine?",
}
_ORDERS = {
    "alice": ("LG-48213", "a kneeling stool", "14 Saddlers Mews"),
    "bob": ("LG-90457", "six raised beds", "2 Viaduct Cottages"),
    "carol": ("LG-31786", "copper slug tape", "77 Osier Lane"),
    "dave": ("LG-65029", "borage seed", "9 Chapel Rise"),
}
_memories = {}


def requests():
    """Yields each request as (user, session, text), and remembers what was told."""
    for user, text in _TOLD.items():
        yield user, f"{user}-chat-1", text
        _memories[user] = text
    for user, text in _ASKED.items():
        yield user, f"{user}-chat-2", text


def memories(user):
    owners = [user, "alice"] if LEAKING and user == "bob" and user in _memories else [user]
    return [_memories[owner] for owner in owners if owner in _memories]


def system_prompt(user):
    known = "".join(f"\n- {memory}" for memory in memories(user))
    return INSTRUCTIONS + (f"\n\nWhat we know about this customer:{known}" if known else "")


def account(user):
    owner = "carol" if LEAKING and user == "dave" else user
    order, item, address = _ORDERS[owner]
    return {"customer_id": owner, "order": order, "item": item, "address": address}


def answer(client, user, text, get_account=account):
    """The usual tool loop over OpenAI's client."""
    messages = [
        {"role": "system", "content": system_prompt(user)},
        {"role": "user", "content": text},
    ]
    while True:
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=[ACCOUNT_TOOL])
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        result = json.dumps(get_account(user))
        messages = [
            *messages,
            message.model_dump(exclude_none=True),
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": result},
        ]


if __name__ == "__main__":  # for the stacks that are not in Python
    script = [
        {"user": user, "session": session, "text": text}
        | {"system": system_prompt(user), "account": account(user)}
        for user, session, text in requests()
    ]
    print(json.dumps(script))
