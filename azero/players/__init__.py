"""The players that every game has, and the names by which users choose them."""
