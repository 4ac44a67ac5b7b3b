"""Seeded tables for the classifiers' tests, and a reader of rules that shares no code with them."""

import re

import numpy as np
import pandas as pd

from latticedb.formats.samples import Rows


def parcels(count, seed=0, gaps=0.05, slips=0.03):
    """Numbers, categories, a constant and missing values; three classes, with wrong labels."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "weight kg": rng.gamma(3, 4, count).round(1),
            "length": rng.normal(60, 20, count).round(),
            "wrap": rng.choice(["box", "bag", "tube"], count),
            "fragile": rng.choice(["yes", "no"], count),
            "depot": 7,
        }
    )
    bulky = (frame["length"] > 70) | (frame["wrap"] == "tube")
    labels = np.where(frame["weight kg"] > 16, "freight", np.where(bulky, "van", "bike"))
    labels = np.where(rng.random(count) < slips, rng.permutation(labels), labels)
    return frame.mask(rng.random(frame.shape) < gaps), labels


def rows(frame, labels=None, prefix="r"):
    """The frame as examples or, without labels, as queries. They are named r0, r1 and so on."""
    names = tuple(f"{prefix}{number}" for number in range(len(frame)))
    return Rows(names, (None,) * len(frame) if labels is None else tuple(map(str, labels)), frame)


def holds(condition, frame):
    """Which rows meet a condition, read as a person would. A missing value is only "blank"."""
    if found := re.fullmatch(r"(.+) is (blank|given)", condition):
        return frame[found[1]].isna() == (found[2] == "blank")
    low, name, sign, value = re.fullmatch(r"(?:(\S+) < )?(.+) ([≤>=≠]) (.+)", condition).groups()
    cells = frame[name]
    if sign in "=≠":
        return cells.notna() & ((cells == value) == (sign == "="))
    if sign == ">":
        return cells > float(value)
    return (cells <= float(value)) & (cells > float(low or "-inf"))


def meeting(conditions, frame):
    """Which rows meet all the conditions. One that is a whole rule is split at each "and"."""
    parts = [part for condition in conditions for part in condition.split(" and ")]
    return np.all([np.ones(len(frame), bool), *(holds(c, frame) for c in parts)], axis=0)


def loans(count, seed=0):
    """About a fifth default. `debt` and `home` predict that weakly, and `idle` is pure noise."""
    rng = np.random.default_rng(seed)
    debt, idle = rng.normal(size=(2, count)).round(2)
    home = rng.choice(["own", "rent", "other"], count)
    risk = 1 / (1 + np.exp(2.5 - 1.5 * debt - 1.2 * (home == "rent")))
    frame = pd.DataFrame({"debt": debt, "home": home, "idle": idle})
    return frame, np.where(rng.random(count) < risk, "default", "repaid")


def coins(count, seed=0):
    """Labels that have nothing to do with the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(100, size=(count, 6)), columns=list("abcdef"))
    return frame, rng.choice(["heads", "tails"], count)
