"""Show a model a changing job status on every request, and keep the prompt cache."""

from llm_hygiene import find_cache_break, inject

first = [{"role": "user", "content": "Deploy the site."}]
second = [
    *first,
    {"role": "assistant", "content": "The build has started."},
    {"role": "user", "content": "Is it live yet?"},
]
turns = [(first, "Jobs: build queued"), (second, "Jobs: build passed")]


def request(messages, system="You run deployments."):
    return {"model": "claude-opus-5", "max_tokens": 1024, "system": system, "messages": messages}


edited = [request(messages, f"You run deployments. {status}") for messages, status in turns]
print("status in the system prompt:", find_cache_break(*edited, api="anthropic"))

ledger = {}  # One per conversation. Store it as JSON wherever the conversation lives.
injected = [
    inject(request(messages), api="anthropic", volatile=status, ledger=ledger) for messages, status in turns
]
print("status injected:", find_cache_break(*injected, api="anthropic"))
print("the model last reads:", injected[-1]["messages"][-1]["content"][-1]["text"])
