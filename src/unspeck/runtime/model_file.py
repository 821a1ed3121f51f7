"""What a model file says of itself, and where the file for a role is found."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unspeck.errors import UnspeckError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "models"


@dataclass(frozen=True)
class ModelCard:
    """The metadata of an ONNX model file."""

    role: str
    receptive_field: int  # how many pixels away an input still matters to an output
    alignment: int  # input sides, and tile offsets, are multiples of this
    recipe: Mapping[str, Any]

    def to_metadata(self) -> dict[str, str]:
        return {
            "unspeck.format_version": str(FORMAT_VERSION),
            "unspeck.role": self.role,
            "unspeck.receptive_field": str(self.receptive_field),
            "unspeck.alignment": str(self.alignment),
            "unspeck.recipe": json.dumps(self.recipe),
        }

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> ModelCard:
        try:
            version = int(metadata["unspeck.format_version"])
            if version == FORMAT_VERSION:
                return cls(
                    metadata["unspeck.role"],
                    int(metadata["unspeck.receptive_field"]),
                    int(metadata["unspeck.alignment"]),
                    json.loads(metadata["unspeck.recipe"]),
                )
        except (KeyError, ValueError) as error:
            raise UnspeckError(f"{path} is an ONNX file, but not one that `unspeck train` made.") from error
        raise UnspeckError(f"{path} has model format {version}, which needs a newer unspeck.")


def file_for(role: str, folder: Path) -> Path:
    return folder / f"{role}.onnx"
