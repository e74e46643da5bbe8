"""Pieces of the patterns that rewrite a sentence of lower-case words with single spaces between them."""

START = r"(?:^|(?<=[.,;:!?] ))"
END = r"(?= [.?!,]|$)"
ANY = r"[^.,?]{1,60}?"
FEW = r"(?:[^ .,?]+ ){1,5}?"
BE = r"(?:am|is|are|was|were)"
ARTICLE = r"(?:an?|the|some|my|\d+)"
PERIOD = r"(?:minute|hour|day|night|week|month|year)"
