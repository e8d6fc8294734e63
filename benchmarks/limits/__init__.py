"""Each limit, just under and far over, through the real program on the embedded profile. Needs Linux."""
