"""Backups, in a folder or a bucket: a series of numbered commits, each of which lists all that the store then held.

Files are sent first and never change. A commit is then created only if its number is free, so it appears all at once.
"""

from wordkin.store.backups.opening import list_commits
from wordkin.store.backups.restoring import restore, what_rewinding_undoes
from wordkin.store.backups.sending import Copied
from wordkin.store.backups.verifying import verify
from wordkin.store.backups.writing import back_up

__all__ = ["Copied", "back_up", "list_commits", "restore", "verify", "what_rewinding_undoes"]
