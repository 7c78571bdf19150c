"""The type of options such as --time 1.5:4."""

import math
from typing import Any

import click


class Range(click.ParamType):
    """LOW:HIGH as a pair of floats. A missing LOW is 0, and a missing HIGH is infinite."""

    name = "range"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple):
            return value
        try:
            low, high = value.split(":")
            bounds = float(low or 0), float(high or math.inf)
        except ValueError:
            self.fail(f"{value!r} is not two numbers with a colon between them, such as 0.5:2", param, ctx)
        if not 0 <= bounds[0] < bounds[1]:
            self.fail(f"{value!r} must run from 0 or more to a larger number", param, ctx)
        return bounds
