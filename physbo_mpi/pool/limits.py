"""How large a pool may be."""

MAX_FEATURES = 20_000
MAX_ROWS = 2**63 - 1


def check_features(count: int, cure: str) -> None:
    if count > MAX_FEATURES:
        raise ValueError(f"the pool would have {count:,} features, and the limit is {MAX_FEATURES:,}; {cure}")
