Hits = search = warm = None
