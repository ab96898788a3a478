"""Leakline beside its baselines, each measured in the same run. See docs/benchmarks.md.

python -m benchmarks [quality|speed|sensor|host|serve|page|shuffle]...
"""
