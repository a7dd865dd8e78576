"""The version of stored models and Parquet files, and what has changed since the first."""

import re

FORMAT_VERSION = 2
# Version 2 renamed these features, also where they follow a prefix such as `strong_`.
_RENAMED = {"telling": "te_fragments", "vouched_clips": "te_clip_stack"}
_OLD_NAME = re.compile(f"^(x_(?:\\w+_)?)({'|'.join(_RENAMED)})$")


def current_name(column: str, version: int) -> str:
    """What a feature of a model or a Parquet file of that version is called today."""
    return _OLD_NAME.sub(lambda found: found[1] + _RENAMED[found[2]], column) if version < 2 else column
