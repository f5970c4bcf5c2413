"""The three spaces that an embedding can live in."""
