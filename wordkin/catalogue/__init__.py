"""A model's catalogue: a table of its items, which belongs to its name and changes at any time.

Most of this package imports Arrow, which takes 40 ms, so it is imported only once a catalogue is needed.
"""
