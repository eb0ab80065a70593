"""The wrong kernels that misread a structure: the catalog's specs catch each, and weaker specs are shown not to."""

import pytest
import yaml

# op -> the kinds that its inputs' structures call for
CATALOG = {
    "paged_attention": {"table-ignored", "whole-pages", "sequences-equal"},
    "paged_varlen_attention": {"table-ignored", "whole-pages", "sequences-joined"},
    "varlen_attention": {"sequences-joined", "sequences-equal"},
    "mla_decode": {"table-ignored", "whole-pages"},
    "merge_attention_states": set(),
    "reshape_and_cache": {"indices-ignored", "padding-read"},
    "moe_topk_softmax": set(),
    "fused_moe": {"indices-ignored"},
    "grouped_mm": {"sequences-joined", "sequences-equal"},
    "gated_linear_attention": {"sequences-joined"},
    "gated_delta_rule": {"sequences-joined"},
    "causal_conv1d": {"sequences-joined"},
    "selective_scan": set(),
    "block_scaled_mm": {"first-scale"},
    "w4a16_mm": {"nibbles-swapped", "first-scale"},
    "quantize_mxfp4": set(),
    "fused_linear_cross_entropy": {"indices-ignored", "padding-read"},
    "adamw_step": {"last-tensor-skipped"},
    "dropout": {"scaled"},
    "top_p_sampling": {"constant"},
}
SMALL = {"dtypes": ["float32"], "variants": ["values"]}
WEAK = {
    "one_sequence": {"extends": "causal_conv1d", "shapes": [{"LENS": [9], "D": 20, "W": 4}], **SMALL},
    "equal_lengths": {"extends": "grouped_mm", "shapes": [{"ROWS": [4, 4], "K": 5, "N": 3}], **SMALL},
    "full_pages": {
        "extends": "paged_attention",
        "shapes": [{"LENS": [32, 16], "PAGE": 16, "G": 1, "H": 1, "D": 8}],
        **SMALL,
    },
    "one_block": {"extends": "block_scaled_mm", "shapes": [{"M": 3, "N": 5, "BLOCKS": 1}], **SMALL},
}


@pytest.fixture(scope="module")
def audits(shared_project):
    # One dtype takes half the time. test_workloads.py audits them in all.
    specs = {op: {"extends": op, "dtypes": ["float32"]} for op in CATALOG} | WEAK
    shared_project.write("specs.yaml", yaml.safe_dump_all({"op": op, **spec} for op, spec in specs.items()))
    return {each["op"]: each for each in shared_project.run("specs.yaml", command="audit").report["audits"]}


def mutants(audit, outcome):
    return {each["kind"]: each for each in audit["mutants"] if each["outcome"] == outcome}


@pytest.mark.parametrize("op", CATALOG)
def test_a_catalog_op_has_no_blind_spot(audits, op):
    assert audits[op]["status"] == "pass", (audits[op]["message"], mutants(audits[op], "survived"))
    assert mutants(audits[op], "caught").keys() >= CATALOG[op] | {"zeros"}


@pytest.mark.parametrize(
    ("op", "kind", "variant"),
    [
        ("one_sequence", "sequences-joined", "ragged"),
        ("equal_lengths", "sequences-equal", "ragged"),
        ("full_pages", "whole-pages", "ragged"),
        ("one_block", "first-scale", "tail"),
    ],
)
def test_a_weak_spec_is_told_which_variant_it_lacks(audits, op, kind, variant):
    assert mutants(audits[op], "survived")[kind]["fix"]["edits"] == [f"add `{variant}` to `variants`"]
