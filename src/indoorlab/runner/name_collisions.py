"""Renaming of config entries whose names are also built-in names.

Results, labels, claims and the reference run are keyed by name, so a user's entry cannot shadow a
built-in one. It gets `USER_PREFIX` instead, with which no built-in name may start.
"""

import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

USER_PREFIX = "user-"
_DATASET_SECTIONS = ("csi", "sites")
_INHERITANCE_KEYS = ("like", "paper_size_of")


def assign_unique_names(
    colliding_names: Iterable[str], used_names: Collection[str], entry_type: str
) -> dict[str, str]:
    """Return a new name, not in `used_names`, for each of `colliding_names`, and warn of each."""
    new_names: dict[str, str] = {}
    for name in dict.fromkeys(colliding_names):
        new_name = USER_PREFIX + name
        while new_name in used_names:
            new_name = USER_PREFIX + new_name
        new_names[name] = new_name
        warnings.warn(
            f"config: {name!r} is also the name of a built-in {entry_type}, so your {entry_type} "
            f"is named {new_name!r} in the results and the report",
            stacklevel=1,
        )
    return new_names


def rename_keys[Value](
    entries: Mapping[str, Value], new_names: Mapping[str, str]
) -> dict[str, Value]:
    """Return `entries` in the same order, with each key in `new_names` replaced."""
    return {new_names.get(name, name): value for name, value in entries.items()}


def list_user_datasets(config_values: dict[str, Any]) -> list[str]:
    """Return the names of the entries of the unvalidated `config_values` that are not pinned."""
    return [
        name
        for section_name in _DATASET_SECTIONS
        for name, entry in _get_section(config_values, section_name).items()
        if _is_user_dataset(entry)
    ]


def rename_user_datasets(
    config_values: dict[str, Any], built_in_names: Collection[str]
) -> dict[str, Any]:
    """Rename each user dataset that has one of `built_in_names`, and every reference to it.

    `config_values` is unvalidated, so a value of the wrong type is returned unchanged.
    """
    sections = {key: _get_section(config_values, key) for key in _DATASET_SECTIONS}
    new_names = assign_unique_names(
        (name for name in list_user_datasets(config_values) if name in built_in_names),
        [name for section in sections.values() for name in section],
        "dataset",
    )
    if not new_names:
        return config_values
    renamed_values = dict(config_values)
    for section_name, section in sections.items():
        # A pinned dataset keeps its name, even if a user dataset in the other section has it.
        section_names = {
            name: new_name
            for name, new_name in new_names.items()
            if _is_user_dataset(section.get(name))
        }
        if not section_names:
            continue
        renamed_values[section_name] = {
            name: _rename_base_dataset(entry, section_names)
            for name, entry in rename_keys(section, section_names).items()
        }
        if section_name == "csi" and (predictions := _get_section(config_values, "predictions")):
            renamed_values["predictions"] = rename_keys(predictions, section_names)
    if isinstance(selected_names := config_values.get("only"), list):
        renamed_values["only"] = [new_names.get(str(name), name) for name in selected_names]
    return renamed_values


def _get_section(config_values: dict[str, Any], key: str) -> dict[str, Any]:
    section = config_values.get(key)
    return section if isinstance(section, dict) else {}


def _is_user_dataset(entry: Any) -> bool:
    return isinstance(entry, dict) and any(map(entry.get, ("sheet", "site", *_INHERITANCE_KEYS)))


def _rename_base_dataset(entry: Any, new_names: Mapping[str, str]) -> Any:
    if not isinstance(entry, dict):
        return entry
    return {
        key: new_names.get(str(value), value) if key in _INHERITANCE_KEYS else value
        for key, value in entry.items()
    }
