"""Prints seeded calls for the models in our table, each with the genai-prices package's cost."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from genai_prices import Usage, calc_price
from genai_prices.data import providers


def main() -> None:
    rng = random.Random(1)
    ours = {model["ids"][0] for model in json.loads(Path("crates/core/data/models.json").read_text())["models"]}
    makers = {"anthropic": "claude", "openai": ("gpt", "o", "c"), "google": "gemini", "deepseek": "deepseek"}
    for provider in (provider for provider in providers if provider.id in makers):
        for model in provider.models:
            if not model.id.startswith(makers[provider.id]) or model.id.replace(".", "-") not in ours:
                continue
            for total in (rng.randint(2_000, 90_000), rng.randint(210_000, 900_000)):
                read, write = int(total * rng.random() * 0.8), int(total * rng.random() * 0.2)
                long = write // 2 if provider.id == "anthropic" else 0
                time = datetime(2025, 6, 1, tzinfo=UTC) + timedelta(minutes=rng.randint(0, 830_000))
                usage = Usage(
                    input_tokens=total, cache_read_tokens=read, cache_write_tokens=write, cache_write_1h_tokens=long, output_tokens=900
                )
                try:
                    price = calc_price(usage, model.id, provider_id=provider.id, genai_request_timestamp=time)
                except LookupError:
                    continue
                print(json.dumps([model.id, f"{time:%Y-%m-%dT%H:%M:%SZ}", total, read, write, long, float(price.total_price)]))


if __name__ == "__main__":
    main()
