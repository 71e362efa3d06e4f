"""What several diagnostics measure: costs, agreement, separation and intervals."""
