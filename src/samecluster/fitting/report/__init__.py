"""What the sample says about a finished model. None of it decides a fingerprint."""
