import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in EXAMPLES[page]:
        exec(code, {})
