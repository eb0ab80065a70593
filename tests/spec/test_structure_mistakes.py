"""Structures that are written wrongly, or cannot be met."""

import pytest

TABLE = "t: {pages: L, page_size: 4}"
SOURCE = "_w: {shape: [4, 20]}"


@pytest.mark.parametrize(
    ("above", "wrong", "words"),
    [
        ("", "{shape: [9], indices: N, distinct: true}", "there are not 9 distinct indices below 8"),
        ("", "{shape: [2, 9], indices: N, distinct: row}", "there are not 9 distinct indices below 8"),
        ("", "{shape: [2], indices: 300, dtype: uint8}", "uint8 cannot hold 299"),
        ("", "{shape: [2], indices: 3, pad: -1, dtype: uint8}", "uint8 cannot hold -1"),
        ("", "{shape: [2], indices: 3, dtype: float32}", "needs an integer dtype"),
        ("", "{shape: [2], indices: 3, distinct: rows}", "expected true, false or row"),
        ("", "{shape: [2], indices: 3, domain: [0, 1]}", "`domain` cannot go with `indices`"),
        ("", "{shape: [2], distinct: true}", "`distinct` goes with `indices`"),
        ("", "{lengths: N}", "expected a list of whole numbers"),
        ("", "{lengths: [3, -1]}", "expected a list of whole numbers"),
        ("", "{lengths: LL}", "unknown name 'LL'"),
        ("", "{lengths: L, offsets: L}", "give either `lengths` or `offsets`"),
        ("", "{offsets: L, shape: [2]}", "its shape is [3], which cannot be reshaped to [2]"),
        ("", "{pages: L}", "`pages` needs `page_size`"),
        ("", "{pages: L, page_size: N - 8}", "1 or more"),
        ("", "{pages: L, page_size: 4, shape: [2, 2]}", "needs 2 rows of 3 or more pages"),
        (TABLE, "{shape: [4, 4], paged: t}", "the sequences take 5 pages, and axis 0 has 4"),
        (TABLE, "{shape: [9, 2, 4], paged: t}", "a page has 4 slots, and axis 1 has 2"),
        (TABLE, "{shape: [9], paged: t}", "not two axes"),
        (TABLE, "{shape: [9, 4], paged: tt}", "unknown input 'tt'"),
        (SOURCE, "{shape: [9, 4], paged: _w}", "'_w' has no `pages`"),
        (SOURCE, "{quantize: _w, format: int4, block: 8}", "a block of 8 does not divide the 20 of _w's axis 1"),
        (SOURCE, "{quantize: _w, format: int4, dtype: int32}", "a word holds 8 codes, and axis -1 of _w has 20"),
        (SOURCE, "{quantize: _w, format: int4, pack: 2}", "no axis 2"),
        (SOURCE, "{quantize: _w, format: int4, block: [1, 1, 1]}", "`block` has 3 sizes"),
        (SOURCE, "{quantize: _w, format: int5}", "unknown format 'int5'"),
        (SOURCE, "{quantize: x, format: int4}", "has a structure of its own"),
        (SOURCE, "{scale_of: _w}", "'_w' has no `quantize`"),
        ("_w: {shape: [4], dtype: int8}", "{quantize: _w, format: int4}", "must be a float of 16 bits or more"),
        ("", "{list: N}", "expected a list of sizes or of shapes"),
        ("", "{number: float, shape: [2]}", "`shape` cannot go with `number`"),
        ("", "{shape: [2], normalize: sum, dtype: int32}", "needs a float dtype"),
        ("", "{shape: [2], garbage: y > 0}", "unknown name 'y'"),
        ("", '{lengths: "[a for a in L for b in L]"}', "is not allowed here"),
        ("", '{lengths: "[sum(b for b in L) for a in L]"}', "has another inside it"),
        ("", "{lengths: range(10**9)}", "too large"),
    ],
)
def test_a_mistake_has_its_file_and_line(loader, above, wrong, words):
    (line,) = loader.mistakes(f"inputs:\n  {above}\n  x: {wrong}\nshapes: [{{N: 8, L: [5, 9]}}]")
    assert line.startswith("s.yaml:3:")
    assert words in line


PERMUTATION = "inputs: {x: {shape: [K], indices: N, distinct: true}, y: {shape: [N]}}\n"


def test_a_size_that_a_variant_made_is_just_no_case(loader):
    assert loader.tails(PERMUTATION + "shapes: [{K: 4, N: 4}]\nvariants: [empty]") == ["K=4,N=4/base", "K=0,N=4/empty"]


def test_a_row_that_where_leaves_out_need_not_be_possible(loader):
    assert loader.tails(PERMUTATION + "shapes: {K: [2, 9], N: [4]}\nwhere: K <= N") == ["K=2,N=4/base"]


def test_a_suite_can_replace_or_remove_a_structure(loader):
    text = """
        inputs: {x: {offsets: L, chunk: 8}}
        shapes: [{L: [5, 9]}]
        suites: {a: {}, b: {inputs: {x: {pages: L, page_size: 4}}}, c: {inputs: {x: {offsets: null, shape: [7]}}}}
    """
    assert [group.workload.shapes["x"] for group in loader.groups(text)] == [(3,), (2, 3), (7,)]
