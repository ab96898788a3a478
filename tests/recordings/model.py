"""A scripted model behind OpenAI's chat completions API."""

import json
import re
import uuid


def complete(request):
    """Looks up the account when asked about an order, and then reports what it was given."""
    tools = [tool["function"]["name"] for tool in request.get("tools", ())]
    seen = json.dumps(request["messages"])
    order = re.search(r"LG-\d+", seen)
    if order:
        message = _say(f"Order {order[0]} is on its way and should arrive this week.", tools)
    elif "order" in json.dumps(request["messages"][-1]):
        message = _call(next(name for name in tools if name.endswith("get_account")), {})
    else:
        message = _say("Thank you, I have made a note of that.", tools)
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex[:12]}",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 20, "total_tokens": 110},
    }


def _say(text, tools):
    if "final_answer" in tools:  # as smolagents asks
        return _call("final_answer", {"answer": text})
    return {"role": "assistant", "content": text}


def _call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}
