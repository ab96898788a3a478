"""Vector databases, read as collections of points. No reader changes a byte or asks for a vector.

Each database has a module that yields `Point`s. A layout (`documents` or `memories`) says where in
a point the text and the owner are, and `store` joins the two into rows. `langchain` and
`llamaindex` find the database behind a framework's objects.
"""
