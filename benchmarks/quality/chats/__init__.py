"""How well Leakline finds memories, histories and cached answers that reach the wrong user.

    python -m benchmarks.quality.chats [CORPUS]... [--seed N] [--semantic] [--mistakes]

Each corpus is replayed as traces, with leaks and their innocent twins planted in it. A corpus is a
file of conversations (see docs/benchmarks.md). With none, generated conversations are used.
"""
