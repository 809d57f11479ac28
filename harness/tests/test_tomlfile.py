import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, RootModel, field_validator

from bulkhead import tomlfile
from bulkhead.errors import InputError


class Tree(BaseModel):
    height_m: float = Field(gt=0)
    tags: tuple[str, ...] = ()

    @field_validator("tags")
    @classmethod
    def _distinct(cls, tags):
        if len(set(tags)) < len(tags):
            raise ValueError("a tag is repeated, once or more")
        return tags


class Park(BaseModel):
    tree: list[Tree] = []
    named: dict[str, Tree | None] = {}
    gates: int | bool = 0


Anything = RootModel[dict]


def load(folder, content, model=Park):
    path = folder / "park.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tomlfile.load(path, model)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("\n[tree\n", 2, "not valid TOML: expected ']' at the end of a table declaration"),
        ("\ngates = [1,\n", 2, "not valid TOML: invalid value"),
        ("gates =\u00a01", 1, "not valid TOML: invalid value, at no-break space"),
        (b"\n# caf\xe9\n", 2, "the file is not UTF-8 text"),
        ("\nzoo = 1", 2, "unknown key 'zoo'; choose from tree, named, gates"),
        ("[[tree]]\nheigt_m = 1", 2, "unknown key 'heigt_m' in tree[0]; did you mean 'height_m'?"),
        ("[named.oak]\ntag = []", 2, "unknown key 'tag' in named.oak; did you mean 'tags'?"),
        ("[[tree]]\nheight_m = 1\n[[tree]]", 3, "missing key 'height_m' in tree[1]"),
        ("[[tree]]\nheight_m = -1", 2, "tree[0].height_m: should be greater than 0, not -1"),
        ("[[tree]]\nheight_m = 'x'", 2, 'tree[0].height_m: should be a number, not "x"'),
        ("\n[tree]", 2, "tree: should be a list, not a table"),
        ("\ngates = []", 2, "gates: should be a whole number, not a list"),
        (
            "[[tree]]\nheight_m = 1\ntags = [\n'a',\n2]",
            5,
            "tree[0].tags[1]: should be text in quotes, not 2",
        ),
        (
            "[[tree]]\nheight_m = 1\ntags = ['a', 'a']",
            3,
            "tree[0].tags: a tag is repeated, once or more",
        ),
        ("a = " + "[" * 5000, None, "a value is too long or too deeply nested"),
        ("a = " + "9" * 5000, None, "a value is too long or too deeply nested"),
        ("#" * (5 << 20), None, "the file is over the limit of 4 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_file(tmp_path, content, line, cause):
    with pytest.raises(InputError) as caught:
        load(tmp_path, content)
    error = caught.value
    assert (error.path.name, error.line, error.cause) == ("park.toml", line, cause)


@pytest.mark.parametrize("name", ["absent.toml", "."])
def test_unreadable_file(tmp_path, name):
    with pytest.raises(InputError, match="cannot read the file"):
        tomlfile.load(tmp_path / name, Park)


def test_bom_and_crlf_change_nothing(tmp_path):
    text = "# park\n[[tree]]\nheight_m = 3\n"
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load(tmp_path, text)


def test_lines_are_not_fooled_by_strings_and_comments(tmp_path):
    text = """text = '''
[[a]]
x = 1''''
[[a]]  # [[a]]
[[a]]
"b.c" . d = { e = [ 1979-05-27 07:32:00, # ]
  "],\\"", { f = 2 } ] }
[[a.g]]
[a.g.h]
x = 1
"""
    file = load(tmp_path, text, Anything)
    assert file.line("a", 0) == 4
    assert file.line("a", 1, "b.c", "d", "e", 0) == 6
    assert file.line("a", 1, "b.c", "d", "e", 2, "f") == 7
    assert file.line("a", 1, "g", 0, "h", "x") == 10
    assert file.line("a", 1, "absent", 3) == 5
    assert str(file.error("too tall", "a", 0)) == f"{file.path}:4: too tall"


def test_lines_go_on_after_a_long_string(tmp_path):
    file = load(tmp_path, 'a = """\\\n  b = "c" \\\n  d"""\ne = ["f"]\n', Anything)
    assert file.line("e") == 4


def key_paths(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from key_paths(item, (*path, key))


WORDS = st.text("ab .#=,[]{}'\"\\\né", max_size=4)
VALUES = st.recursive(
    WORDS | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(WORDS, VALUES, max_size=3))
def test_every_key_has_a_line(tmp_path_factory, document):
    text = tomlkit.dumps(document)
    file = load(tmp_path_factory.getbasetemp(), text, Anything)
    assert set(file.lines) == set(key_paths(tomllib.loads(text)))
