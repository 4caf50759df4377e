"""A method as it was asked for, resolved once: built-in and users' own look alike from here on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, TypeAlias

from cpl_core.common.errors import UserError, unknown
from cpl_core.methods.catalog import METHODS, Similarity
from cpl_core.methods.options import Option, Value, declared_options
from cpl_core.methods.own import OwnMethod, method_names, own_method
from cpl_core.own_code.reference import Reference
from cpl_core.settings import DataSpec, MethodOptions, Settings

_TAKEN = {*Settings.model_fields, *DataSpec.model_fields, "seed", "data", "method"}


@dataclass(frozen=True)
class MethodSpec:
    """torch loads only with its class, which a built-in method's name and similarity do not need."""

    name: str
    # None for a built-in one.
    own: OwnMethod | None = None

    def __str__(self) -> str:
        return self.name

    def load(self) -> Any:
        """Its class: a `Method`, or a user's `Layout`."""
        if self.own:
            return self.own.load()
        module, _, name = METHODS[self.name].home.partition(":")
        return getattr(import_module(f"{__package__}.{module}"), name)

    @property
    def similarity(self) -> Similarity | None:
        return self.load().similarity if self.own else METHODS[self.name].similarity

    @cached_property
    def options(self) -> dict[str, Option]:
        """All that it declares. Some of the built-in ones also have a flag, in `MethodOptions`."""
        declared = declared_options(self.load())
        for name in declared.keys() & _TAKEN if self.own else ():
            if self.own and not declared[name].is_builtin:
                raise UserError(
                    f"{self.own.origin} declares the option {name!r}, which cpl train already has. Rename it."
                )
        return declared

    @property
    def named_options(self) -> dict[str, Option]:
        """Those that have no flag, and are given with --set."""
        return {name: option for name, option in self.options.items() if name not in _TAKEN}

    def values(self, asked: Mapping[str, object]) -> dict[str, Value]:
        """Of `named_options`. Other names in `asked` belong to other methods."""
        return {
            name: option.typed(name, asked.get(name, option.default))
            for name, option in self.named_options.items()
        }

    @property
    def has_fast_parameters(self) -> bool:
        from cpl_core.methods.base import Method

        return getattr(self.load(), "fast_parameters", None) is not Method.fast_parameters

    @cached_property
    def unused_settings(self) -> set[str]:
        """Of the settings that belong to methods, those that cannot change this one."""
        from cpl_core.methods.proxy import inherited_options

        read = {"decision", *self.options, *["proxy_lr_factor"] * self.has_fast_parameters}
        if self.own:
            # A user's code can read any of them from `blueprint.options`.
            may_read_all = "options" in self.own.version.names
            read |= {*(MethodOptions.model_fields if may_read_all else inherited_options(self.load()))}
        return {*MethodOptions.model_fields, "proxy_lr_factor"} - read


# A name, FILE.py:Class, a class, or what one of those has been resolved to.
AskedMethod: TypeAlias = str | type | Reference | MethodSpec


def resolve_method(asked: AskedMethod) -> MethodSpec:
    if isinstance(asked, MethodSpec):
        return asked
    own = own_method(asked)
    return MethodSpec(str(own or asked), own)


def resolve_methods(asked: Iterable[str | type | Reference]) -> list[MethodSpec]:
    """The proxy variants for none, and every built-in one for "all"."""
    return [resolve_method(method) for method in method_names(asked)]


def own_options(methods: Iterable[AskedMethod]) -> dict[str, Option]:
    """The options without a flag that any of these methods declares."""
    return {
        name: option for method in methods for name, option in resolve_method(method).named_options.items()
    }


def require_declared(names: Collection[str], methods: Iterable[AskedMethod]) -> None:
    """An option that none of the methods has would do nothing."""
    declared = own_options(methods) if names else {}
    for name in names:
        if name not in declared and declared:
            raise unknown("option of these methods called", name, declared)
        if name not in declared:
            raise UserError(
                f"None of these methods has the option {name!r}. "
                f"A class of your own declares it with: {name} = cpl_core.Option(1.0)"
            )
