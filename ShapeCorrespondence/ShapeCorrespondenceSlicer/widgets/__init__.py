"""The panels: Qt, and no mathematics."""
