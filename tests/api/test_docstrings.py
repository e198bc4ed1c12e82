"""Every public callable has a numpydoc docstring that matches its signature."""

import doctest
import inspect
import re

import pytest

import segmenter
from segmenter.integrations import sqlite


def iter_public_objects(module, names):
    """Yield the qualified name of each public function, class and method, and the object."""
    for name in names:
        value = getattr(module, name)
        if callable(value):
            yield name, value
        if inspect.isclass(value) and not issubclass(value, BaseException):
            for attribute in dir(value):
                owner = next(base for base in value.__mro__ if attribute in vars(base))
                is_ours = owner.__module__.startswith("segmenter") and attribute[0] != "_"
                if is_ours and callable(getattr(value, attribute)):
                    yield f"{name}.{attribute}", getattr(value, attribute)


PUBLIC_OBJECTS = {
    **dict(iter_public_objects(segmenter, segmenter.__all__)),
    **dict(iter_public_objects(sqlite, ["index_terms", "match_query"])),
}
MAIN_CALLABLES = (
    "HMM Corpus Model Segmenter Segmenter.cut adapt count cut cut_all cut_for_search discover "
    "evaluate keywords read_word_list tag tokenize train train_unsupervised"
)
EXAMPLE_OWNERS = [name for name, value in PUBLIC_OBJECTS.items() if ">>>" in (value.__doc__ or "")]


def parse_sections(value):
    """Return the text of each numpydoc section, by its heading."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def parse_entry_names(section):
    """Return the names in a section's lines `name : type`, `name, other : type` and `**name`."""
    lines = re.findall(r"^([*\w][*\w, ]*?)(?: : \S.*)?$", section, re.M)
    return [name.lstrip("*") for line in lines for name in line.split(", ")]


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_matches_signature(name):
    value = PUBLIC_OBJECTS[name]
    assert inspect.getdoc(value).splitlines()[0].endswith(".")
    sections = parse_sections(value)
    if inspect.isclass(value) and issubclass(value, BaseException):
        return
    if inspect.isclass(value) and "Parameters" not in sections:
        # A result type, which users do not construct, documents its fields instead.
        documented = parse_entry_names(sections.get("Attributes", ""))
        assert set(getattr(value, "_fields", ())) <= set(documented)
        assert documented or value is segmenter.Analysis
        return
    signature = inspect.signature(value)
    expected = [parameter for parameter in signature.parameters if parameter != "self"]
    assert parse_entry_names(sections.get("Parameters", "")) == expected
    if not inspect.isclass(value) and signature.return_annotation not in (None, "None"):
        assert "Returns" in sections or "Yields" in sections


def test_main_callables_have_examples():
    assert set(MAIN_CALLABLES.split()) <= set(EXAMPLE_OWNERS)


@pytest.mark.parametrize("name", EXAMPLE_OWNERS)
def test_docstring_example_prints_documented_output(name, working_directory):
    test = doctest.DocTestParser().get_doctest(PUBLIC_OBJECTS[name].__doc__, {}, name, None, None)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
