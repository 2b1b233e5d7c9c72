"""Figures for print, drawn with no display. The report shares what needs no matplotlib."""
