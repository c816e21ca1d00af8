"""What all of the system needs of its host: files that are saved whole, and kinds of failure."""
