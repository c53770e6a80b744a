"""What a column's name says about it."""

import re


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


TIME_WORDS = vocabulary("""
    time timestamp stamp datetime date ts t ds dt epoch unix unixtime utc millis elapsed at when
    zeit zeitstempel uhrzeit datum heure horodatage fecha hora tijd tid 时间 日期 時刻 日時 время дата
""")
TIME_UNITS = vocabulary("s sec secs seconds ms us ns")
LABEL_WORDS = vocabulary("""
    label labels labelled labeled anomaly anomalies anomalous isanomaly outlier outliers abnormal
    truth groundtruth changepoint attack
""")
LABEL_NAMES = vocabulary("target class gt y_true alarm alert fault failure incident event flag")
ROW_NAMES = vocabulary("index idx row unnamed_0 index_level_0 nr seq record") | {""}
KEY_WORDS = vocabulary(
    "id key host hostname instance device sensor series metric ip field node server station"
)
NOTE_WORDS = vocabulary("note notes comment comments remark remarks message status error")
CALENDAR = ("year", "month", "day", "hour", "minute", "second")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def plain(name: str) -> str:
    return " ".join(words(name))


def mentions_time(name: str) -> bool:
    return not TIME_WORDS.isdisjoint(words(name))


def is_time_name(name: str) -> bool:
    """True of "Time (UTC)" and "timestamp_ms"; not of "response_time", nor of "T", a temperature."""
    rest = set(words(name)) - TIME_UNITS - {"local", "gmt"}
    return (
        bool(rest) and rest <= TIME_WORDS and words(name) != ["at"] and not re.match(r"T(?![a-zA-Z])", name)
    )


def is_value_name(name: str) -> bool:
    return plain(name) == "value"


def is_label_name(name: str) -> bool:
    return not LABEL_WORDS.isdisjoint(words(name)) or plain(name).removeprefix("is ") in LABEL_NAMES


def is_row_name(name: str) -> bool:
    return plain(name) in ROW_NAMES


def is_note_name(name: str) -> bool:
    return not name or not NOTE_WORDS.isdisjoint(words(name))


def is_id_name(name: str) -> bool:
    return words(name)[-1:] in (["id"], ["ip"])


def is_key_name(name: str) -> bool:
    return not KEY_WORDS.isdisjoint(words(name)[-1:])
