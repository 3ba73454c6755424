"""How much of a printed page is read as it was typed: python -m tests.benchmarks.pdf_scripts

Each language's paragraphs in pdf_scripts.json, which a model wrote, are printed in its fonts by
Chromium and by LibreOffice. On Debian, the fonts are in fonts-noto-core, fonts-hosny-amiri,
fonts-sil-scheherazade, fonts-freefont-ttf, fonts-tlwg-garuda-ttf and three fonts-lohit packages.
"""

import json
import shutil
import subprocess
import tempfile
import unicodedata
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from playwright.sync_api import sync_playwright

from satchel.documents import read_file

LANGUAGES = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))


def write_pages(folder):
    for name, language in LANGUAGES.items():
        for number, font in enumerate(language["fonts"]):
            style = f"font-family:'{font}';font-size:{13 + number}pt;margin-bottom:12pt"
            start = f'<p dir={language["direction"]} style="{style}"'
            start += " align=justify>" if number == 1 else ">"
            body = "".join(f"{start}{text}</p>" for text in language["paragraphs"])
            page = f"<html lang={language['code']}><meta charset=utf-8><body>{body}"
            (folder / f"{name}-{number}.html").write_text(page, encoding="utf-8")
    return sorted(folder.glob("*.html"))


def chromium(pages):
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for page in pages:
            tab.goto(page.as_uri())
            tab.pdf(path=page.with_suffix(".pdf"), margin={"left": "2.5cm", "right": "2.5cm"})


def libreoffice(pages):
    folder = pages[0].parent
    options = [f"-env:UserInstallation={folder.as_uri()}/profile", "--infilter=HTML (StarWriter)"]
    command = ["soffice", "--headless", *options, "--convert-to", "pdf", *pages]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def words(text):
    return unicodedata.normalize("NFC", text).split()


def score(path, paragraphs):
    read = words(" ".join(passage.text for passage in read_file(path)))
    typed = words(" ".join(paragraphs))
    matches = SequenceMatcher(None, typed, read, autojunk=False).get_matching_blocks()
    return Counter(
        words=len(typed),
        words_right=sum(match.size for match in matches),
        paragraphs=len(paragraphs),
        paragraphs_right=sum(" ".join(words(text)) in " ".join(read) for text in paragraphs),
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        pages = write_pages(Path(folder))
        for printer in (chromium, libreoffice):
            printer(pages)
            for name, language in LANGUAGES.items():
                printed = Path(folder).glob(f"{name}-*.pdf")
                total = sum((score(path, language["paragraphs"]) for path in printed), Counter())
                print(
                    f"{printer.__name__:12}{name:9}{total['words_right']}/{total['words']} words, "
                    f"{total['paragraphs_right']}/{total['paragraphs']} paragraphs"
                )


if __name__ == "__main__":
    main()
