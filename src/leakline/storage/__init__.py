"""What is kept on disk and shared between processes.

Facts and indexes are in immutable `parts`, which the `catalog` lists, the `store` searches, and
`merging` and `retention` keep few. The `database` holds that list, the `log` of what is not judged
yet, the `outcomes` of judging, and the findings. All of it is encrypted under the state's key.
"""
