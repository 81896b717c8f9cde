Embedder = Searcher = object
