"""A user's scikit-learn estimators, as methods of a comparison."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from inspect import Parameter, signature
from typing import Any

from cpl_core.common.errors import UserError
from cpl_core.methods.catalog import method_title
from cpl_core.methods.own import own_method
from cpl_core.own_code.digest import version_of
from cpl_core.own_code.reference import Reference


class Estimator(Reference):
    """`value` is an unfitted copy."""

    @cached_property
    def digest(self) -> str:
        # In a tuple, so that scikit-learn counts as a library and not as the user's package.
        return version_of((self.value,)).digest


def is_estimator(thing: object) -> bool:
    return hasattr(thing, "fit") and hasattr(thing, "get_params")


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _name(estimator: Any) -> str:
    """Its class's, in lower case. A pipeline goes by its last step, and a search by what it searches."""
    if hasattr(estimator, "steps"):
        return _name(estimator.steps[-1][1])
    return _name(estimator.estimator) if _is_search(estimator) else type(estimator).__name__.lower()


def weight_keyword(estimator: Any) -> str:
    """The keyword of its `fit` by which the samples' weights reach the model within any pipelines and searches."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if _is_search(estimator):
        return weight_keyword(estimator.estimator)
    taken = signature(estimator.fit).parameters.values()
    if not any(own.name == "sample_weight" or own.kind == Parameter.VAR_KEYWORD for own in taken):
        raise UserError(
            f"{type(estimator).__name__} cannot weigh its samples, as class_weights, balance and weight_column "
            "ask of every method. Compare without those, or with another estimator."
        )
    return "sample_weight"


def can_weigh(estimator: Any) -> bool:
    try:
        return bool(weight_keyword(estimator))
    except UserError:
        return False


def referenced(methods: Iterable[Any]) -> list[str | Reference | None]:
    """Python's `methods` as a request takes them. A second estimator of one class is numbered."""
    found: list[str | Reference | None] = []
    counts = Counter[str]()
    for method in methods:
        if not is_estimator(method):
            found.append(method if isinstance(method, str) else own_method(method))
            continue
        if isinstance(method, type) or not hasattr(method, "predict"):
            raise UserError(
                f"{method!r} cannot be compared. Pass a classifier or a regressor, such as SVC()."
            )
        from sklearn.base import clone

        counts[name := _name(method)] += 1
        is_taken = counts[name] > 1 or method_title(name) != name
        found.append(Estimator(f"{name}-{counts[name]}" if is_taken else name, clone(method)))
    return found
