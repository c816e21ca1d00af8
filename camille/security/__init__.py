"""A card's security policy: where it is kept, and what it asks of a load."""
