"""Cloudflare's list prices on the Workers Paid plan, in dollars, as of January 2027."""

from collections.abc import Mapping
from dataclasses import dataclass

MILLION = 1e6
PLAN_DOLLARS = 5
# A Durable Object is billed for this much memory, whatever it uses.
OBJECT_GB = 0.128


@dataclass(frozen=True)
class Price:
    title: str
    dollars: float
    """For one."""
    included: float
    """In each month."""


PRICES = {
    "requests": Price("Worker requests", 0.30 / MILLION, 10 * MILLION),
    "cpu_ms": Price("Worker CPU", 0.02 / MILLION, 30 * MILLION),
    "object_requests": Price("Durable Object requests", 0.15 / MILLION, MILLION),
    "object_seconds": Price(
        "Durable Object time", 12.50 / MILLION * OBJECT_GB, 400_000 / OBJECT_GB
    ),
    "rows_written": Price("Durable Object rows written", 1 / MILLION, 50 * MILLION),
    "rows_read": Price("Durable Object rows read", 0.001 / MILLION, 25_000 * MILLION),
    "writes": Price("R2 writes and listings", 4.50 / MILLION, MILLION),
    "reads": Price("R2 reads", 0.36 / MILLION, 10 * MILLION),
    "stored_gb": Price("R2 storage", 0.015, 10),
}

Usage = Mapping[str, float]
"""Amounts, under the keys of PRICES among others."""


def dollars(usage: Usage) -> float:
    """With nothing included."""
    return sum(price.dollars * usage.get(key, 0) for key, price in PRICES.items())


def bill(month: Usage) -> float:
    """For an account that runs nothing else."""
    beyond = {key: max(0, month.get(key, 0) - price.included) for key, price in PRICES.items()}
    return PLAN_DOLLARS + dollars(beyond)
