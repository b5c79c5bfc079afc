"""How strong a player is: matches, the ladder, suites, stored results and ratings."""
