"""Prints the table of standard-tier prices and windows, from the installed genai-prices package."""

import json
import re
import sys
from importlib.metadata import version
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelInfo

# The models that each maker serves itself. Another open model's price depends on who hosts it, which a log does not say.
PROVIDERS = {
    "anthropic": r"claude-[\w.-]+",
    "openai": r"(?!gpt-oss)(gpt|chatgpt|codex|o\d)[\w.-]*",
    "google": r"gemini-[\w.-]+",
    "deepseek": r"deepseek-[\w.-]+",
}
RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cacheRead": "cache_read_mtok",
    "cacheWrite": "cache_write_mtok",
    "longCacheWrite": "cache_write_1h_mtok",
}


def names(clause: Any) -> list[str]:
    nested = getattr(clause, "or_", None) or getattr(clause, "and_", None) or []
    own = getattr(clause, "equals", None) or getattr(clause, "starts_with", None) or getattr(clause, "contains", None)
    return ([own.rstrip("-:@")] if own else []) + [name for inner in nested for name in names(inner)]


def spelled(name: str) -> str:
    return re.sub("[.@]", "-", name.lower())


def rate(price: Any) -> list[list[float]]:
    tiers = [[tier.start, float(tier.price)] for tier in getattr(price, "tiers", [])]
    return [[0, float(getattr(price, "base", price))], *tiers]


def validity(constraint: Any) -> dict[str, Any]:
    if hasattr(constraint, "start_time"):
        return {"hours": [f"{constraint.start_time:%H:%M}", f"{constraint.end_time:%H:%M}"]}
    return {"from": constraint.start_date.isoformat()} if constraint else {}


def periods(model: ModelInfo) -> list[dict[str, Any]]:
    found = []
    for period in model.prices if isinstance(model.prices, list) else [model]:
        prices = {name: getattr(period.prices, field, None) for name, field in RATES.items()}
        if prices["input"] is not None and prices["output"] is not None:
            rates = {name: rate(price) for name, price in prices.items() if price is not None}
            if "cacheWrite" in rates and model.id.startswith("gpt"):
                # The package lacks OpenAI's 12-hour writes, which cost 2.5 times the input.
                rates.setdefault("longCacheWrite", [[start, price * 2.5] for start, price in rates["input"]])
            found.append(validity(getattr(period, "constraint", None)) | rates)
    return found


def main() -> None:
    models = [
        model
        for provider in providers
        for model in provider.models
        if provider.id in PROVIDERS and re.fullmatch(PROVIDERS[provider.id], model.id)
    ]
    own_ids = {spelled(model.id) for model in models}
    rows = [
        {
            "ids": [spelled(model.id), *sorted({spelled(name) for name in names(model.match) if ":" not in name} - own_ids)],
            "window": model.context_window,
            "prices": periods(model),
        }
        for model in models
        if periods(model)
    ]
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    print(f'{{"source":"genai-prices {version("genai-prices")}","date":"{sys.argv[1]}","models":[\n{lines}\n]}}')


if __name__ == "__main__":
    main()
