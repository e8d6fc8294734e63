"""The chores: changes that time alone brings about. Any number of processes may do them at once."""
