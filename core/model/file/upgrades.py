"""Reads the `model.json` of earlier formats."""

from typing import Any

import numpy as np

from meanmap.core.model.file.schema import from_record


def from_format_1(old: dict[str, Any], report: dict[str, Any]) -> Any:
    """Return the model. Format 1 had no `$type`, and kept the columns' kinds in its report."""

    def optional(name: str, record: dict[str, Any] | None) -> Any:
        return record and from_record(name, record)

    def quantifier(name: str, record: dict[str, Any] | None) -> Any:
        predictor = record and "scorer" in record and _predictor(record["scorer"])
        return record and from_record(
            name,
            record | {"predictor": predictor, "interval": optional("interval", record["gauge"])},
        )

    encoder, tabular = old["encoder"], old["encoder"]["tabular"]
    encoder["kinds"] = report["columns"]
    encoder["tabular"] = from_record("tabular", tabular | {"missing_indicators": tabular["gappy"]})
    encoder["sparse_blocks"] = {
        name: from_record("vocabulary", record) for name, record in encoder["vocabularies"].items()
    }
    new = {
        "encoder": from_record("encoder", encoder),
        "predictor": from_record("ensemble", _ensemble(old["scorer"])),
        "by_mean_map": quantifier("mean_map_quantifier", old["by_mean_map"]),
        "by_likelihood": quantifier("likelihood_quantifier", old["by_likelihood"]),
        "shift_test": optional("shift_test", old["mixtures"]),
    }
    return from_record("model", old | new | {"warnings": {}}).with_warnings(report["warnings"])


def _ensemble(old: dict[str, Any]) -> dict[str, Any]:
    """Return its record. Format 1's members had their own order of features and labels."""
    if "members" not in old:
        return {"scaler": None, "members": [_predictor(old)], "intercepts": 0 * old["intercepts"]}
    order, labels = old["squash"].pop("order"), old["positions"]
    features = np.argsort(order)
    for member in old["members"]:
        for key in ("weights", "intercepts", "token_weights", "values"):
            if member.get(key) is not None:
                member[key] = member[key][labels]
        if "roots" in member:
            member["features"] = order[member["features"]]
        elif "landmarks" in member["kernel"]:
            member["kernel"]["landmarks"] = member["kernel"]["landmarks"][:, features]
        else:
            member["weights"] = member["weights"][:, features]
    scaler = from_record("asinh_scaler", {key: of[features] for key, of in old["squash"].items()})
    return old | {"scaler": scaler, "members": list(map(_predictor, old["members"]))}


def _predictor(old: dict[str, Any]) -> Any:
    if "roots" in old:
        return from_record("trees", old)
    name = "radial_kernel" if "landmarks" in old["kernel"] else "linear_kernel"
    new = {"kernel": from_record(name, old["kernel"]), "sparse_weights": old["token_weights"]}
    return from_record("kernel_predictor", old | new)
