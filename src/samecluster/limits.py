"""What a request may ask for. Past a size it is refused at once, sparing time and memory."""

FILE_FORMATS = (
    "csv", "jsonl", "parquet", "npy", "xlsx", "image", "arff", "libsvm",
    "json", "arrow", "spss", "stata", "sas", "fcs", "h5ad", "mtx",
)  # fmt: skip

MAX_COLUMNS = 20_000
MAX_SPARSE_COLUMNS = 262_144  # for k-means
MAX_SUMMARY_COLUMNS = 2_048
MAX_CATEGORIES = 100_000  # distinct values in one categorical column
MAX_CLUSTERS = 4_096
MAX_CENTER_VALUES = 4_000_000  # clusters × columns, and likewise a projection's entries
MAX_REPEATS = 1_000  # n_init and max_iter
MAX_LINE_BYTES = 16 << 20
MAX_JSON_BYTES = 256 << 20  # in a file that is one array
MAX_DECODED_VALUES = 500_000_000  # in a file that its library cannot stream
MAX_MODEL_BYTES = 512 << 20

MIN_COUNT = 3  # by default, the fewest people behind a value in a table or picture
LEAST_ROWS_TO_HIDE = 20  # a smaller table is a toy, and its model may hold its rows
