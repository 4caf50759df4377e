"""Release 1.0's constants, which are now options."""

from cpl_core.settings import MethodOptions

_DEFAULTS = MethodOptions()
PAIR_WEIGHT = _DEFAULTS.pair_weight
PRIOR_WEIGHT, TRIPLET_WEIGHT = _DEFAULTS.poes_prior_weight, _DEFAULTS.poes_triplet_weight
