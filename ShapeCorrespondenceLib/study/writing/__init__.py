"""From fitted subjects to a results folder, which is replaced as a whole."""
