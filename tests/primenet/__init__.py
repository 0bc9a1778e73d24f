"""A strict stand-in for PrimeNet and mersenne.ca, on loopback. It shares no code with owld."""
