"""Flow cytometry's FCS files, read by FlowIO: a row for each event, a column for each channel."""

import re
import warnings
from typing import Any

from flowio import FlowData

from samecluster.errors import InputError, option
from samecluster.model.columns import name_key
from samecluster.numerals import listing
from samecluster.tables.context import Context
from samecluster.tables.formats.npy import read_array
from samecluster.tables.inputs import Input
from samecluster.tables.messages import reading
from samecluster.tables.reader import Reader, check_size, check_width


class _Events(FlowData):
    """FlowIO requires $TOT and $PnN, which FCS 2.0 may omit, and $MODE, which 3.2 may."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "text":
            check_width(self.name, n_channels := int(value["par"]))
            names = {f"p{number}n": f"P{number}" for number in range(1, n_channels + 1)}
            value = {"tot": "-1", "mode": "L", **names, **value}
        super().__setattr__(name, value)


def read(file: Input, context: Context) -> Reader:
    path = str(file.plain_path(context))
    strictly = warnings.catch_warnings(action="error", category=UserWarning)
    with reading(file.name, Exception), strictly:
        # FlowIO only warns of a byte order that it cannot read. This other fault is common and
        # harmless, and the count of events is checked below.
        warnings.filterwarnings("ignore", ".*reported incorrect data offset")
        data = _Events(path, only_text=True, nextdata_offset=0)
        types = {x.upper() for key, x in data.text.items() if re.fullmatch(r"(p\d+)?datatype", key)}
        if len(types) > 1 or data.text["mode"].upper() != "L":  # FlowIO would misread these
            raise InputError(
                f"{file.name} holds histograms, or channels of several types ($PnDATATYPE), which "
                "FlowIO cannot read. Export its events as FCS 3.1."
            )
        is_counted = data.event_count >= 0
        check_size(
            file.name, data.event_count * data.channel_count if is_counted else data.file_size
        )
        data = _Events(path, ignore_offset_error=True, nextdata_offset=0)
        # Undoing a logarithmic amplifier takes powers, whose last bits differ between machines.
        events = data.as_array(preprocess=False)
        if is_counted and len(events) != data.event_count:
            raise ValueError(f"it has {len(events):,} events, but declares {data.event_count:,}")
        if int(data.text.get("nextdata", 0)):
            context.warn("read the first of its data sets only.", file.name)
    if amplified := [x["pnn"] for x in data.channels.values() if x["pne"][0] or x["png"] != 1]:
        text = f"{listing(amplified)} are read as stored, with their gain or logarithmic scale."
        context.notice(text, file.name)
    for key in sorted(data.text.keys() & {"spill", "spillover", "comp"}):
        text = "Its values are read as stored, so compensate them first if they need it."
        context.notice(f"its spillover matrix ({key.upper()}) is not applied. {text}", file.name)
    # A model that is fitted by marker then suits a panel that has the marker in another channel.
    asked = set(map(name_key, context.named)) - set(map(name_key, data.pnn_labels))
    pairs = list(zip(data.pnn_labels, data.pns_labels, strict=True))
    if not context.named and (markers := list(filter(str.strip, data.pns_labels))):
        context.notice(
            f"{option('columns')} also takes its markers: {listing(markers)}.", file.name
        )
    names = [marker if name_key(marker) in asked else channel for channel, marker in pairs]
    return read_array(file.name, events, context, names)
