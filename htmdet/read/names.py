"""What a column's name suggests. A name alone leaves no column out: its cells must bear it out."""

import re


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


TIME_WORDS = vocabulary("""
    time timestamp timestamps stamp datetime date ts t ds dt epoch unix unixtime utc millis elapsed at when
    clock zeit zeitstempel uhrzeit datum heure horodatage fecha hora tijd tid 时间 日期 時刻 日時 время дата
""")
EVENT_WORDS = vocabulary("created updated modified logged received recorded start")
COUNT_WORDS = vocabulary("bytes octets packets count counter total")
TIME_UNITS = vocabulary("s sec secs seconds ms us ns")
LABEL_WORDS = vocabulary("""
    label labels labelled labeled anomaly anomalies anomalous isanomaly outlier outliers abnormal
    truth groundtruth changepoint attack
""")
LABEL_NAMES = vocabulary("target class gt y_true alarm alert fault failure incident event flag")
ROW_NAMES = vocabulary("index idx row unnamed_0 index_level_0 nr seq record") | {""}
KEY_WORDS = vocabulary(
    "id key host hostname instance device sensor series metric ip field node server station service"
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
    return bool(rest - {"at", "clock"}) and rest <= TIME_WORDS and not re.match(r"T(?![a-zA-Z])", name)


def is_label_name(name: str) -> bool:
    return not LABEL_WORDS.isdisjoint(words(name)) or plain(name).removeprefix("is ") in LABEL_NAMES


def is_key_name(name: str) -> bool:
    return not KEY_WORDS.isdisjoint(words(name)[-1:])
