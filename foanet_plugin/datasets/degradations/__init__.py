"""What makes a clean photograph into a training pair."""
