"""Testing and repairing given poses on any footage, crowds included, by silhouette coherence.

Every ray through a silhouette touches somebody, so some point on it must project into the
silhouettes of all other cameras. That needs no matching of people between views.
"""

from fg_setup.coherence.repairs import Diagnosis, Repair, diagnose

__all__ = ["Diagnosis", "Repair", "diagnose"]
