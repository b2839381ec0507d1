# One zone at one instant.

string name
# "unknown", "clear" or "occupied". It is "clear" only if the live cameras see it.
string status
float64 occupied_m3
# The share of the zone that enough live cameras see.
float64 seen_fraction
uint32[] track_ids
