from bulkhead.build import tidy
from bulkhead.paths import FIRMWARE


def test_a_clean_file_passes(capsys):
    assert tidy.main([FIRMWARE / "kernel/core/lock.c"]) == 0, capsys.readouterr().out


def test_a_finding_fails(tmp_path, monkeypatch, capsys):
    source = tmp_path / "bad.c"
    source.write_text("long area(int a, int b) { return a * b; }\n")
    monkeypatch.setattr(tidy, "flags_for", lambda _: ())
    assert tidy.main([source]) == 1
    assert "bad.c:1:34: error: performing an implicit widening" in capsys.readouterr().out


def test_a_file_with_no_known_flags_fails(capsys):
    assert tidy.main([FIRMWARE / "kernel/platform/unheard-of/board.c"]) == 1
    assert "board.c: not checked" in capsys.readouterr().out
