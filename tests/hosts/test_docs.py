import shutil

import pytest
from examples import HOST_PAGES, ROOT, run_examples


@pytest.mark.parametrize("page", HOST_PAGES, ids=lambda page: page.name)
def test_page_examples_print_documented_output(page, working_directory):
    shutil.copytree(ROOT / "corpora", "corpora")
    run_examples(page)
