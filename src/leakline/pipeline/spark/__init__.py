"""Runs on Spark: the same append and evaluate, with the batches spread over executors."""
