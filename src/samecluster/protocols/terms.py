"""What two sites agree to by naming a protocol."""

from collections.abc import Mapping
from dataclasses import dataclass

from samecluster.protocols.v1.constants import Constants

__all__ = ["Constants", "Terms"]


@dataclass(frozen=True)
class Terms:
    number: int
    methods: tuple[str, ...]  # those that it introduced or changed
    settings: tuple[str, ...]  # those that it knows, and that its fingerprints cover
    choices: Mapping[str, tuple[str, ...]]  # the values that it takes, of each setting with a list
    stages: Mapping[str, str]  # what it means when two fits part at each stage
    constants: Constants
    special_values: tuple[str, ...] = ()  # of settings that earlier protocols have, and refuse
    lifts: bool = False  # whether a projected model's centres lie outside its fingerprint
    takes_sparse: bool = False  # whether k-means leaves sparse rows sparse

    @property
    def features(self) -> set[str]:
        chosen = (f"{name}={value!r}" for name, values in self.choices.items() for value in values)
        return {*self.settings, *chosen, *self.special_values}
