Matches = grep = None
