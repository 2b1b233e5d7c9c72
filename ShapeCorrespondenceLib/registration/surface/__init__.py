"""Gaussian-process registration of surfaces. Start reading at `matcher`."""
