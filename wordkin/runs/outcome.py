"""Tells a Python program what it should know of a version that it has just published."""

import warnings

from wordkin.versions.manifest import Manifest, is_ruined


def warn_of(manifest: Manifest, message: str, promote: str) -> None:
    """Of a version that the gate held, or that went live with a caution."""
    left_out = "corpus" in manifest and manifest["corpus"].get("left_out")
    has_caution = "refresh_vectors" in manifest or is_ruined(manifest) or bool(left_out)
    if has_caution if manifest["went_live"] else promote == "auto":
        warnings.warn(message, stacklevel=3)
