# One zone, with the people in it.

ZoneState state
# Those of state.track_ids that are people.
uint32[] person_ids
# How long each of them has been in the zone, in seconds.
float64[] dwell_s
