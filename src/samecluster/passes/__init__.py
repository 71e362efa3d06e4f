"""The passes over the rows that protocols share. Their bits are pinned."""
