"""A reader for each file format.

They raise `ValueError` with the cause, which `files.reading` turns into the user's message.
"""
