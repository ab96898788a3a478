"""Leakline beside its baselines, each measured in the same run. See docs/benchmarks.md.

python -m benchmarks [quality|quality.chats|speed|sensor|host|serve|history|page|shuffle]...
"""
