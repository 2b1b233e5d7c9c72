"""One parser for each file format, giving coordinates as the file has them.

They raise `ValueError` with the cause, which `files.reading` turns into the user's message.

Meshes and volumes are parsed with numpy. The readers of VTK and ITK trust a file's header, so a
damaged file can end the whole process or come back padded with zeros. The tests hold these parsers
to those readers' results on sound files.
"""
