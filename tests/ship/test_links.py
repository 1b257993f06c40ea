"""Every link, anchor and source path in the Markdown files leads somewhere."""

import re

import pytest
from commands import output

from harness.daemon import ROOT

FILES = output("git", "-C", ROOT, "ls-files").splitlines()
PAGES = [name for name in FILES if name.endswith(".md")]
TOP_FOLDERS = {name.partition("/")[0] for name in FILES if "/" in name}
SOURCE_FILE = re.compile(r"[\w/-]+\.(c|h|def|comp|glsl|py|sh|js|md|cmake)")
# These are the reader's own files.
EXAMPLE_FILES = {
    "scale.comp",
    "daemon/plan/ops/flip.c",
    "kernels/index/flip.comp",
    "tests/e2e/test_flip.py",
}


def prose(path):
    """The page without its code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", path.read_text())


def anchors(path):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as a path and an anchor."""
    path = ROOT / page
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
        name, _, anchor = link.partition("#")
        yield (path.parent / name).resolve() if name else path, anchor


def is_stale_path(word):
    """A path may be given from the top of the repository, or by its last parts alone."""
    # A capital letter marks a placeholder, as in fuzz_NAME.c.
    if re.search("[A-Z]{2}", word) or word in EXAMPLE_FILES:
        return False
    if any(f"/{name}".endswith(f"/{word}") for name in FILES):
        return False
    if "/" in word and word.partition("/")[0] in TOP_FOLDERS:
        return not any(ROOT.glob(word))
    return bool(SOURCE_FILE.fullmatch(word))


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@pytest.mark.parametrize("page", PAGES)
def test_paths_exist(page):
    words = " ".join(re.findall(r"`([^`]+)`", prose(ROOT / page))).split()
    assert list(filter(is_stale_path, words)) == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links("README.md")}
    assert [page for page in PAGES if page.startswith("docs/") and ROOT / page not in listed] == []


def test_code_names_pages_that_exist():
    named = output("git", "-C", ROOT, "grep", "-IohE", r"docs/[a-z/-]+\.md").split()
    assert set(named) - set(PAGES) == set()


def test_stale_paths_are_noticed():
    assert not any(map(is_stale_path, ["daemon/main.c", "main.c", "daemon/", "tests/*/", "a/b"]))
    assert all(map(is_stale_path, ["daemon/none.c", "none.c", "daemon/none/", "tests/none_*.py"]))
