"""Users' own games and encoders: importing them, finding them by name, and sending them on."""
