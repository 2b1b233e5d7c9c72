"""A reader for each file format.

They raise `Unreadable` with the cause, which `files.reading` turns into the user's message.
"""
