"""Flow cytometry's FCS files, read by FlowIO: a row for each event, a column for each channel."""

import warnings

from flowio import FlowData

from samecluster.tables.context import Context
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import listing, reading
from samecluster.tables.reader import Reader, check_size


def read(file: Input, context: Context) -> Reader:
    path = file.plain_path(context)
    with (
        reading(file.name, Exception),
        warnings.catch_warnings(action="error", category=UserWarning),
    ):
        # FlowIO only warns of a byte order that it cannot read. This other fault is common and
        # harmless, and the count of events is checked below.
        warnings.filterwarnings("ignore", ".*reported incorrect data offset")
        described = FlowData(str(path), only_text=True, nextdata_offset=0)
        check_size(file.name, described.event_count * described.channel_count)
        data = FlowData(str(path), ignore_offset_error=True, nextdata_offset=0)
        # Undoing a logarithmic amplifier takes powers, whose last bits differ between machines.
        events = data.as_array(preprocess=False)
        if events.shape != (data.event_count, len(data.pnn_labels)):
            raise ValueError(f"it has {len(events):,} events, but declares {data.event_count:,}")
        if int(data.text.get("nextdata", 0)):
            context.warn("read the first of its data sets only.", file.name)
    if amplified := [x["pnn"] for x in data.channels.values() if x["pne"][0] or x["png"] != 1]:
        text = f"{listing(amplified)} are read as stored, with their gain or logarithmic scale."
        context.notice(text, file.name)
    return read_array(file.name, events, context, data.pnn_labels)
