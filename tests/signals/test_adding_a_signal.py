"""The manual's toy signal, added to a copy of the package just as the page says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_one_file_and_one_entry_in_the_list_add_a_signal(tmp_path):
    page = (ROOT / "docs" / "adding-a-signal.md").read_text("utf-8")
    module, entry, program = re.findall(r"```(?:py|text)\n(.*?)```", page, re.DOTALL)
    for folder in ("htmdet", "encoders"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    signals = tmp_path / "htmdet" / "signals"
    (signals / "climb.py").write_text(module)
    roster, entries = re.subn(
        r'(?m)^    "sequence",\n', lambda last: last[0] + entry, (signals / "roster.py").read_text()
    )
    (signals / "roster.py").write_text(roster)

    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=env, text=True)
    assert entries == 1
    assert printed.startswith("climbing for unusually long")
