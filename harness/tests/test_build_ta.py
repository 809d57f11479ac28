"""A TA's folder: what is read of its makefiles, what is built, and what is refused."""

import shutil
from pathlib import Path
from uuid import UUID

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.build.ta import build_ta
from bulkhead.build.ta_source import DEFINES, TaSource
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
HEADER = """
#define TA_UUID {0x01020304, 0x0506, 0x0708, {9, 10, 11, 12, 13, 14, 15, 16}}
#define TA_FLAGS (TA_FLAG_SINGLE_INSTANCE | TA_FLAG_EXEC_DDR)
#define TA_STACK_SIZE (2 * 1024)
#define TA_DATA_SIZE 5000
"""
SOURCE = """
#include <tee_internal_api.h>
TEE_Result TA_CreateEntryPoint(void) { int never_used; return 0; }
void TA_DestroyEntryPoint(void) {}
TEE_Result TA_OpenSessionEntryPoint(uint32_t t, TEE_Param p[4], void **c) { return 0; }
void TA_CloseSessionEntryPoint(void *c) {}
TEE_Result TA_InvokeCommandEntryPoint(void *c, uint32_t n, uint32_t t, TEE_Param p[4]) { BODY; }
"""


@pytest.fixture
def folder(tmp_path):
    def make(files=None, body="return 0"):
        home = tmp_path / "a TA"
        shutil.rmtree(home, ignore_errors=True)
        every = {DEFINES: HEADER, "ta.c": SOURCE.replace("BODY", body)} | (files or {})
        for name, text in every.items():
            if text is not None:
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_text(text)
        return home

    return make


def test_a_folder_with_warnings_is_built_and_signed(folder):
    ta = build_ta(FIRMWARE, folder(), KEY)
    assert ta.uuid == UUID("01020304-0506-0708-090a-0b0c0d0e0f10")
    assert (ta.flags, ta.stack_bytes, ta.heap_bytes) == (("single-instance",), 2048, 5000)
    assert ta.key == KEY.public_key()


@pytest.mark.parametrize(
    ("makefile", "given_type", "size_bytes"),
    [
        (None, "size_t", 8),
        (None, "uint32_t", 4),
        ("CFG_TA_OPTEE_CORE_API_COMPAT_1_1=y\n-include $(KIT)/kit.mk\nclean:\n\trm x", "char", 4),
    ],
)
def test_the_version_is_the_makefiles_or_else_the_one_that_fits(
    folder, makefile, given_type, size_bytes
):
    body = f"""
    {given_type} size;
    static const char as_expected[sizeof p->memref.size == {size_bytes} ? 1 : 2];
    void is_of_the_other_version(void);
    if (sizeof as_expected != 1) is_of_the_other_version();
    return TEE_DigestDoFinal(0, 0, 0, 0, &size)"""
    build_ta(FIRMWARE, folder({"Makefile": makefile}, body), KEY)


def test_a_sub_mk_chooses_files_and_flags(folder):
    text = """
    CFG_MORE ?= n  # the Makefile has set it
    global-incdirs-y += headers
    srcs-y += ta.c \\
        second.c
    srcs-$(CFG_UNSET) += absent.c
    subdirs-$(CFG_MORE) += more
    ifeq ($(CFG_MORE),y)
    cflags-y += -DWITH=1 -fplugin=passed-over
    else
    srcs-y += $(shell absent)
    endif
    """
    files = {"Makefile": "CFG_MORE := y\nCFG_TEE_TA_LOG_LEVEL ?= 4", "sub.mk": text}
    files |= dict.fromkeys(("second.c", "unnamed.c", "more/third.c"), "")
    home = folder(files | {"more/sub.mk": "srcs-y += third.c\nincdirs-y += ."})
    source = TaSource.read(home)
    assert source.files == (home / "ta.c", home / "second.c", home / "more/third.c")
    assert source.flags[2:] == (
        "-DWITH=1",
        f"-I{home}/headers",
        f"-I{home}/more",
        "-DTRACE_LEVEL=4",
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({DEFINES: None}, "it has no user_ta_header_defines.h"),
        ({"ta.c": None}, "no C file"),
        ({"sub.mk": "srcs-y += gone.c"}, "sub.mk: srcs-y names gone.c"),
        ({"sub.mk": "\nsrcs-y += $(wildcard *.c)"}, r"sub.mk:2: only assignments.*wildcard"),
        ({"sub.mk": "ifdef A"}, "has no endif"),
        ({"sub.mk": "subdirs-y += ."}, "leads to this file twice"),
        ({"sub.mk": "subdirs-y += gone"}, "gone/sub.mk: cannot read"),
        ({"sub.mk": "libnames += mbedtls"}, "it links mbedtls"),
        ({"Makefile": "CFG_TEE_TA_LOG_LEVEL = loud"}, "'loud', and not from 0 to 4"),
        ({"ta.c": "#include <pta_system.h>"}, "pta_system.h: No such file"),
        ({"ta.c": "int x = ;"}, r"ta.c:1:9: error"),
        ({"ta.c": ""}, "undefined reference to `TA_"),
        ({"ta.c": SOURCE.replace("BODY", "TEE_BigIntAdd()")}, r"(?s)TEE_BigIntAdd.*not supported"),
        ({DEFINES: ""}, "must define TA_UUID"),
        ({DEFINES: HEADER.replace("5000", "(1 << 25)")}, "TA_DATA_SIZE .* is 33,554,432"),
        ({DEFINES: HEADER.replace("TA_FLAG_EXEC_DDR", "32")}, "TA_FLAGS .* has 0x20"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(folder, files, cause):
    with pytest.raises(InputError, match=cause):
        build_ta(FIRMWARE, folder(files), KEY)


WORDS = (
    "srcs-y",
    "subdirs-y",
    "cflags-y",
    "A",
    "ta.c",
    ".",
    "$(A)",
    "$(",
    ")",
    "(",
    ",",
    "-I",
    "'",
)
WORDS += ("+=", "=", "?=", "\n", "\n", " ", "\\", "#", "\0", "ifeq ", "ifdef ", "else", "endif")


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from((*WORDS, "\nsrcs-y += ", "\nsubdirs-y += ", "x" * 300)), max_size=30)
)
def test_any_makefile_is_read_or_refused(folder, words):
    text = "".join(words)
    try:
        source = TaSource.read(folder({"Makefile": text, "sub.mk": f"srcs-y += ta.c\n{text}"}))
    except InputError:
        return
    assert all(map(Path.is_file, source.files))
