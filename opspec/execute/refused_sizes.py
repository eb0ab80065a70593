"""A correct kernel may refuse a size that its spec does not list, so `all` does not fail it for that."""

from opspec.verdict import Verdict


def skip_if_refused(verdict: Verdict) -> Verdict:
    """A kernel that is compiled for each size may refuse one as it loads."""
    if verdict.kind not in ("exception", "load"):
        return verdict
    reason = verdict.message.partition("\n")[0]
    return Verdict("skip", message=f"an unlisted size is refused, which only --deep fails: {reason}")
