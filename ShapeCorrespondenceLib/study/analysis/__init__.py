"""What is done with corresponding points: tests, new subjects, export and suggestions."""
