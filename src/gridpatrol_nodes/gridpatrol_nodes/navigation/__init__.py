"""Nav2, the battery and the pan-tilt unit, for the patrol scheduler."""
