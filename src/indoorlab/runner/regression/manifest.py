"""The reference run's manifest: a digest of each of its files, and where each dataset ran."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.core.provenance import hash_files
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression.reference import (
    PENDING_PATH,
    REFERENCE_DIRECTORY,
    REFERENCE_MANIFEST,
)


@dataclass(frozen=True)
class ReferenceManifest:
    """The contents of manifest.json, whose keys are these field names."""

    platforms: dict[str, PlatformInfo] = field(default_factory=dict)  # by dataset name
    digests: dict[str, str] = field(default_factory=dict)  # by path in the reference directory

    @classmethod
    def load(cls) -> ReferenceManifest:
        """Read the manifest, or return an empty one if there is none."""
        if not REFERENCE_MANIFEST.exists():
            return cls()
        try:
            return TypeAdapter(cls).validate_json(REFERENCE_MANIFEST.read_bytes())
        except ValueError as error:
            raise InputError(f"{REFERENCE_MANIFEST}: damaged; restore it") from error

    def save(self) -> None:
        """Write the manifest."""
        text = TypeAdapter(ReferenceManifest).dump_json(self, indent=1).decode()
        write_text(REFERENCE_MANIFEST, f"{text}\n")

    def find_changed_files(self) -> dict[str, str]:
        """Return how each file of the reference differs from the manifest, by relative path."""
        actual_digests, changes = compute_reference_digests(), {}
        for path in self.digests | actual_digests:
            if path not in actual_digests:
                changes[path] = "is missing"
            elif path not in self.digests:
                changes[path] = "was not written by `indoorlab accept`"
            elif self.digests[path] != actual_digests[path]:
                changes[path] = "has changed since `indoorlab accept` wrote it"
        return changes


def compute_reference_digests() -> dict[str, str]:
    """Return the digest of each generated file of the reference, by relative path."""
    return {
        path.relative_to(REFERENCE_DIRECTORY).as_posix(): hash_files([str(path)])
        for path in sorted(REFERENCE_DIRECTORY.rglob("[!.]*"))
        if path.is_file() and path not in (REFERENCE_MANIFEST, PENDING_PATH)
    }
