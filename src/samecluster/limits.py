"""Sizes past which a request is refused at once, instead of exhausting time or memory."""

MAX_COLUMNS = 20_000
MAX_CLUSTERS = 4_096
MAX_CENTER_VALUES = 4_000_000  # clusters × columns, and likewise a projection's entries
MAX_LINE_BYTES = 16 << 20
MAX_MODEL_BYTES = 512 << 20
