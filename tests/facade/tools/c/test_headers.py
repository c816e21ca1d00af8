"""What a source finds predefined, and in <avr/pgmspace.h>, is what avr-gcc gives it."""

import re
import subprocess
from pathlib import Path

import pytest

import camille
from camille.cli import main
from facade.interpreter import Interpreter
from facade.tools.c import compile_c, library
from facade.tools.c.parser import parse_files
from facade.tools.c.preprocessor import preprocess
from firmware import INCLUDE_FOLDER
from firmware.rom.toolchain import MCU

OF_TYPES = re.compile(
    r"__(\w+_(TYPE|MAX|MIN|WIDTH)__|SIZEOF_\w+|\w*ORDER\w*|U?INT\w+_C|CHAR_BIT__)"
)
# Floating point, fixed point, and the integers of 24 bits.
OF_MISSING_TYPES = re.compile(r"__(FLT|L?DBL|DEC|\w*FRACT|\w*ACCUM|U?INT\w*24)\w*")
OF_THE_RELEASE = re.compile(r"__SIZEOF_LONG_DOUBLE__|__WINT_\w+")  # avr-gcc 5 and 14 differ
OF_THE_CHIP = re.compile(r"(__)?AVR\w*|__GNUC(_MINOR|_PATCHLEVEL)?__|__BUILTIN_AVR\w+")


def avr_gcc_preprocessed(source, *options, mcu=MCU):
    command = ["avr-gcc", f"-mmcu={mcu}", "-std=gnu11", "-E", *options, "-"]
    return subprocess.check_output(command, input=source, text=True)


def predefined_by_avr_gcc():
    return re.findall(r"#define (\w+)", avr_gcc_preprocessed("", "-dM"))


def expansions(text):
    """Of the lines `"NAME" NAME`, with a number as its value and suffix, however it is spelled."""
    lines = re.findall(r'(?m)^"(\w+)" (.*)$', text)
    number = re.compile(r"\b(0x[\da-f]+|\d+)")
    return {name: number.sub(lambda n: str(int(n[0], 0)), words).split() for name, words in lines}


def preprocessed(source):
    Path("macros.c").write_text(source)
    return preprocess(Path("macros.c"), [INCLUDE_FOLDER], [])


def result_of(source):
    Path("program.c").write_text(source)
    return Interpreter(camille.verify(camille.build("program.c"))).call("f", [])


def test_types_limits_and_byte_order_are_those_of_avr_gcc(folder):
    names = filter(OF_TYPES.fullmatch, predefined_by_avr_gcc())
    names = [name for name in names if not OF_MISSING_TYPES.fullmatch(name)]
    names = [name for name in names if not OF_THE_RELEASE.fullmatch(name)]
    assert {"__INT_MAX__", "__BYTE_ORDER__", "__SIZE_TYPE__", "__UINT64_C"} <= set(names)
    source = "".join(f'"{name}" {name}{"(1)" * name.endswith("_C")}\n' for name in names)
    assert expansions(preprocessed(source)) == expansions(avr_gcc_preprocessed(source, "-P"))


def test_no_macro_promises_the_chip_or_a_missing_type(folder):
    names = predefined_by_avr_gcc()
    names = [name for name in names if OF_THE_CHIP.match(name) or OF_MISSING_TYPES.match(name)]
    assert {"__AVR__", "__GNUC__", "__DBL_MAX__", "__INT24_MAX__"} <= set(names)
    source = "".join(f'#ifdef {name}\n"{name}" is defined\n#endif\n' for name in names)
    assert expansions(preprocessed(source)) == {}


def test_portable_code_takes_the_branch_for_its_target(folder):
    source = """
        #if __INT_MAX__ == 32767 && __SIZEOF_LONG__ < __SIZEOF_LONG_LONG__
        typedef __UINT32_TYPE__ word;
        #else
        typedef unsigned word;
        #endif
        int f(void) { return sizeof(word); }"""
    assert result_of(source) == 4


def test_pgmspace_has_every_name_that_avr_libc_has(folder):
    """The larger chip has the far reads too."""
    source = "#define __PROG_TYPES_COMPAT__\n#include <avr/pgmspace.h>\n"
    theirs = avr_gcc_preprocessed(source, "-dD", mcu="atmega2560")
    public = r"\b(?:pgm_\w+[^\W_]|PGM_\w+|PSTR\w*|PROGMEM\w*|prog_\w+|(?:mem|str)[a-z]+_r?PF?)\b"
    of_missing_types = re.compile(r"pgm_read_\w*(double|24)")
    names = {name for name in re.findall(public, theirs) if not of_missing_types.match(name)}
    assert {"pgm_read_ptr_far", "strtok_rP", "memcmp_PF", "prog_char"} <= names
    source += "".join(f'#ifdef {name}\n"{name}"\n#endif\n' for name in names)
    assert names - set(re.findall(public, preprocessed(source))) == set()


def test_a_program_may_have_a_static_with_the_name_of_a_library_function(folder):
    source = """#include <string.h>
        static char strspn(char c) { return c + 1; }
        int f(void) { return strspn(4) + strcspn("abc", "c"); }"""
    assert result_of(source) == 7


@pytest.mark.parametrize("header", ["string.h", "stdlib.h", "ctype.h"])
def test_the_library_has_each_function_of_avr_libc_that_a_card_can_have(header):
    text = avr_gcc_preprocessed(f"#include <{header}>", "-P")
    names = set(re.findall(r"(?m)^extern [\w *]+?\b([a-z]\w+) ?\(", text)) - {"abort"}
    assert len(names) > 15
    missing = {n for n in names if not (library.file_of(n) or library.is_left_out(n))}
    assert missing <= {"system", "getenv"}


def test_only_the_prototypes_that_some_file_mentions_are_parsed(folder):
    Path("a.c").write_text("#include <string.h>\nint own(void);")
    Path("b.c").write_text("int strlen;")
    unit, _ = parse_files([Path("a.c"), Path("b.c")])
    assert {"own", "strlen", "size_t"} <= (names := {node.name for node in unit.declarations})
    assert not {"strcpy", "__builtin_strlen"} & names


def test_a_program_may_define_a_library_function_with_another_type(folder):
    Path("other.c").write_text("#include <stdlib.h>\nint g(void) { return abs(-1); }")
    Path("own.c").write_text("""#include <stdlib.h>
        int rand = 5, g(void), strlen(char *);
        void itoa(int number, char *text) { *text = number; }
        int f(void) { char c; itoa(7, &c); return c + rand + g() + strlen("abc"); }""")
    for files in (["own.c", "other.c"], ["other.c", "own.c"]):
        assert Interpreter(camille.verify(camille.build(*files))).call("f", []) == 16


@pytest.mark.parametrize("compiler", [["gcc"], ["avr-gcc", f"-mmcu={MCU}"]], ids=" ".join)
def test_other_compilers_understand_every_name_of_our_headers(compiler, capsys):
    source = Path(__file__).with_name("every_mark.c")
    macros = set(re.findall(r"#define (\w+)", (INCLUDE_FOLDER / "camille.h").read_text()))
    unused = macros - set(re.findall(r"\w+", source.read_text()))
    assert {name for name in unused if not re.fullmatch(r"CAMILLE_(H|SW_\w+|\w+_)", name)} == set()
    assert main(["headers"]) == 0
    options = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only"]
    folder = capsys.readouterr().out.strip()
    subprocess.run([*compiler, *options, "-I", folder, source], check=True)
    compile_c("marks", [source], [INCLUDE_FOLDER])


def test_a_float_in_the_flash_is_refused_by_name(folder):
    Path("a.c").write_text(
        "#include <avr/pgmspace.h>\nint f(char *p) { return pgm_read_float(p); }"
    )
    with pytest.raises(camille.RefusedError, match=r"a\.c:2: floating point is not supported"):
        compile_c("a", [Path("a.c")], [INCLUDE_FOLDER])
