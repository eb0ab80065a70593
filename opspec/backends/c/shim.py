"""Source text that makes the compiler report a function's parameter types, and call it.

A shim exports `opspec_kinds()`, indexes into KINDS that end in -1, and `opspec_call(slots)`, which takes 8 bytes an
argument and returns what was thrown, if anything. Names have a prefix, since the user's macros are in force.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable, Mapping

from opspec.backends.c.arguments import KINDS, OTHER, POINTER

_LONG = 8 * ctypes.sizeof(ctypes.c_long)
# The first name of a kind is the one that <stdint.h> uses.
TYPES = {
    "bool": "bool",
    "signed char": "int8",
    "char": "int8",  # unless the compiler's is unsigned, as on Arm
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned": "uint32",
    "long": f"int{_LONG}",
    "unsigned long": f"uint{_LONG}",
    "long long": "int64",
    "unsigned long long": "uint64",
    "float": "float32",
    "double": "float64",
}
HOST_TYPES = {**TYPES, "_Float16": "float16", "__fp16": "float16", "__bf16": "bfloat16"}
CALLER = "<opspec>"  # the file that the compiler blames for a function that is missing, or cannot be called
_ONLY_IF = {
    "_Float16": "defined __FLT16_MANT_DIG__ && !defined _Float16",
    "__fp16": "defined __ARM_FP16_ARGS",
    "__bf16": "defined __BFLT16_MANT_DIG__",
}
# On Arm, g++ 12 and older announce _Float16, but know it only as __fp16.
ARM_FLOAT16 = """\
#if defined __ARM_FP16_ARGS && __GNUC__ < 13 && !defined __clang__
#define _Float16 __fp16
#endif"""
_EXPORT = '__attribute__((visibility("default")))'


def _for_each(types: Mapping[str, str], line: Callable[[str, object], str]) -> str:
    """A line for each type that the compiler has, made from its name and its index into KINDS."""
    lines = {name: line(name, KINDS.index(kind)) for name, kind in types.items()}
    lines["char"] = line("char", f"((char)-1 < 0 ? {KINDS.index('int8')} : {KINDS.index('uint8')})")
    lines |= {name: f"#if {test}\n{lines[name]}\n#endif" for name, test in _ONLY_IF.items() if name in lines}
    return "\n".join(lines.values())


def traits(types: Mapping[str, str]) -> str:
    """C++ in which `decltype(opspec_describe(&f))` is an `opspec_list` of f's kinds. It needs no header."""

    def known(name: str, index: object) -> str:
        return f"template <> struct opspec_kind<{name}, false> {{ enum {{ opspec_is = {index} }}; }};"

    return f"""
template <class opspec_T, bool = __is_enum(opspec_T)>
struct opspec_kind {{ enum {{ opspec_is = {KINDS.index(OTHER)} }}; }};
template <class opspec_T> struct opspec_kind<opspec_T *, false> {{ enum {{ opspec_is = {KINDS.index(POINTER)} }}; }};
template <class opspec_T> struct opspec_kind<opspec_T, true> : opspec_kind<__underlying_type(opspec_T)> {{}};
template <class opspec_T> struct opspec_kind<const opspec_T &, false> : opspec_kind<opspec_T> {{}};
{_for_each(types, known)}
template <int...> struct opspec_list {{}};
template <class opspec_R, class... opspec_A>
opspec_list<opspec_kind<opspec_A>::opspec_is...> opspec_describe(opspec_R (*)(opspec_A...));
"""


def _cpp(symbol: str) -> str:
    return f"""
#include <exception>
{ARM_FLOAT16}
{traits(HOST_TYPES)}
template <int... opspec_K> static const int *opspec_table(opspec_list<opspec_K...>) {{
  static const int opspec_all[] = {{opspec_K..., -1}};
  return opspec_all;
}}
template <class opspec_T> struct opspec_bare {{ typedef opspec_T opspec_type; }};
template <class opspec_T> struct opspec_bare<opspec_T &> {{ typedef opspec_T opspec_type; }};
// Only in braces are arguments evaluated from left to right.
struct opspec_in_order {{
  template <class opspec_F, class... opspec_A>
  opspec_in_order(opspec_F volatile opspec_f, opspec_A &...opspec_a) {{ opspec_f(opspec_a...); }}
}};
template <class opspec_R, class... opspec_A>
static void opspec_run(opspec_R (*opspec_f)(opspec_A...), char *opspec_s) {{
  opspec_in_order{{opspec_f, *(typename opspec_bare<opspec_A>::opspec_type *)((opspec_s += 8) - 8)...}};
}}
static const auto opspec_kernel = &{symbol};
extern "C" {_EXPORT} const int *opspec_kinds() {{ return opspec_table(decltype(opspec_describe(opspec_kernel))()); }}
extern "C" {_EXPORT} const char *opspec_call(char *opspec_s) {{
#ifdef __cpp_exceptions
  static std::exception_ptr opspec_thrown;  // keeps the text alive
  try {{
    opspec_run(opspec_kernel, opspec_s);
  }} catch (const std::exception &opspec_error) {{
    opspec_thrown = std::current_exception();
    return opspec_error.what();
  }} catch (...) {{
    return "something that is no std::exception";
  }}
#else
  opspec_run(opspec_kernel, opspec_s);
#endif
  return 0;
}}
"""


def _c(symbol: str, preprocessed: str) -> str:
    types = {"_Bool" if name == "bool" else name: kind for name, kind in HOST_TYPES.items()}

    def select(parameter: str, choice: Callable[[str, object], str]) -> str:
        pointer = choice("void *", KINDS.index(POINTER))
        if "*" in parameter or "[" in parameter:  # its sizes may name other parameters, so it cannot stand alone
            return pointer
        choices = _for_each(types, lambda name, index: f"void (*)({name}): {choice(name, index)},")
        return f"_Generic((void (*)({parameter}))0,\n{choices}\ndefault: {pointer})"

    def value(place: int, parameter: str) -> str:
        return select(parameter, lambda name, index: f"*({name} *)(opspec_s + {8 * place})")

    parameters = _parameters(symbol, preprocessed)
    kinds = [select(parameter, lambda name, index: str(index)) for parameter in parameters]
    values = ",\n".join(value(place, parameter) for place, parameter in enumerate(parameters))
    return f"""
extern __typeof__({symbol}) {symbol};  /* gives an `inline` function a body */
static const int opspec_all[] = {{{", ".join([*kinds, "-1"])}}};
{_EXPORT} const int *opspec_kinds(void) {{ return opspec_all; }}
{_EXPORT} const char *opspec_call(char *opspec_s) {{
  __typeof__({symbol}) *volatile opspec_kernel = {symbol};
  opspec_kernel({values});
  return 0;
}}
"""


_TOKEN = re.compile(r"""^#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\.\.\.|\S""", re.MULTILINE)


def _parameters(symbol: str, preprocessed: str) -> list[str]:
    """The text of each parameter, which C cannot list by itself. The compiler then checks the call made from it."""
    tokens = [token for token in _TOKEN.findall(preprocessed) if not token.startswith("#")]
    braces, found = 0, []
    for place, token in enumerate(tokens[:-1]):
        braces += (token == "{") - (token == "}")
        if braces == 0 and token == symbol and tokens[place + 1] == "(":
            found.append(_split(tokens[place + 1 :]))
    longest = max(found, key=len, default=[])  # `f()` may come before the definition
    return [] if longest in ([""], ["void"]) else longest


def _split(tokens: list[str]) -> list[str]:
    """The items of the bracketed list that `tokens` start with."""
    depth = 0
    items: list[list[str]] = [[]]
    for token in tokens[1:]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            break
        if depth == 0 and token == ",":
            items.append([])
        else:
            items[-1].append(token)
    return [" ".join(item) for item in items]


def shim(language: str, symbol: str, preprocessed: str) -> str:
    """A header to include after the user's file. As a system header, it is spared the user's -Werror."""
    body = _c(symbol, preprocessed) if language == "c" else _cpp(symbol)
    return f'#pragma GCC system_header\n#line 1 "{CALLER}"{body}'
