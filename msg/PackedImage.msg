# A compressed 8-bit array, row by row. All fields are zero or empty if there is none.

uint32 height
uint32 width
uint32 channels

# "zstd": one Zstandard frame that holds height x width x channels bytes. "jpeg": a JPEG file.
string format
uint8[] data
