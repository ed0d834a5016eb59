"""Synonyms for a search engine. Neighbours alone are no use, as opposites and numbers are neighbours too."""
