"""What two sites agree to by naming a protocol."""

from collections.abc import Mapping
from dataclasses import dataclass

from samecluster.protocols.v1.constants import Constants


@dataclass(frozen=True)
class Terms:
    number: int
    methods: tuple[str, ...]  # those that it introduced or changed
    settings: tuple[str, ...]  # those that it knows, and that its fingerprints cover
    stages: Mapping[str, str]  # what it means when two fits part at each stage
    constants: Constants
