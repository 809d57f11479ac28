"""What decides whether a module for Linux is built again."""

import shutil
import uuid

from bulkhead.build import compiler, debian
from bulkhead.paths import FIRMWARE


def test_a_header_that_it_includes_from_elsewhere_does_and_another_does_not(tmp_path, monkeypatch):
    tree, builds = shutil.copytree(FIRMWARE, tmp_path / "firmware"), []
    (module := tree / "linux/mine").mkdir()
    (module / "main.c").write_text(f'/* {uuid.uuid4()} */\n#include "lib/outer.h"\n')
    (tree / "lib/outer.h").write_text('#include "inner.h"\n')
    (tree / "lib/inner.h").write_text('#include "outer.h"\n')

    def build_module(folder, includes, output):
        builds.append(folder)
        (output / "mine.ko").write_text(str(len(builds)))

    monkeypatch.setattr(debian, "build_module", build_module)
    assert compiler.compile_module(tree, module) == b"1"
    (tree / "lib/other.h").write_text("#define SIZE 2\n")
    assert compiler.compile_module(tree, module) == b"1"
    (tree / "lib/inner.h").write_text("#define SIZE 2\n")
    assert compiler.compile_module(tree, module) == b"2"
