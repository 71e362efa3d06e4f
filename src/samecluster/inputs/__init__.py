"""The one door for data: whatever a user passes, with its weights, becomes a source."""
