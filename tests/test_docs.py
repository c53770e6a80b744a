"""Each page's python and bash blocks run top to bottom, in one namespace and an empty folder."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXTRA = re.compile(
    r"^(?:from|import) (?:htmdet\.integrations\.)?(river|pyspark|distributed|sklearn)\b", re.MULTILINE
)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch, needs, request):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HTMDET_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("HTMDET_NAB_URL", "unset://")
    if data := os.environ.get("HTMDET_DATA"):
        monkeypatch.setenv("HTMDET_DATA", str(Path(data).resolve()))
    monkeypatch.chdir(tmp_path)

    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if "HTMDET_DATA" in code:
            request.getfixturevalue("data_dir")
        for module in EXTRA.findall(code) + ["influxdb_client"] * (".lp" in code):
            needs(find_spec(module), f"the rest of {name(page)} needs {module}")
        code = "\n" * text.count("\n", 0, block.start(2)) + code  # errors then name the page's own lines
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        else:
            subprocess.run(["bash", "-euc", code, name(page)], stdin=subprocess.DEVNULL, check=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_between_pages_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [name(page) for page in PAGES[1:] if f"]({name(page)})" not in readme] == []
