"""The calls that Python users make, and that the command line is built on."""
