"""From scans to corresponding points. Start reading at `cohort`."""
