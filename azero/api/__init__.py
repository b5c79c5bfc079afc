"""The plain function behind each command. They choose where work runs, and wire the parts up."""
