"""What a person sees of a position, on the web page and in a notebook alike."""
