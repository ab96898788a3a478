"""Works out where each piece of text in a prompt, an answer or a row came from.

`fingerprints` reduces a text to hashed words, and `segments` cuts those into keys. `indexing`
records who held and who was shown each key. `matching` then accounts for each text in turn: it
looks up `candidates`, and weighs each against the innocent sources with one `score`.
"""
