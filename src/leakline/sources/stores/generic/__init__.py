"""Stores and logs that belong to no engine: any table or file, its columns guessed or mapped."""
