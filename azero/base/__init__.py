"""Small parts that know nothing of games: errors, settings, files, arrays and kernels."""
