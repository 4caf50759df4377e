"""Where each option stands in a command's help, and how it is shown."""

from typing import Any

from cpl_core.cli.repeats import NotingRepeats
from cpl_core.methods.catalog import METHODS, OWN_LINES, PROXY_METHODS
from cpl_core.settings import HARDSHIPS, DataSpec, MethodOptions, Settings

METHOD_NAMES = (
    f"The paper's eight methods are {', '.join(PROXY_METHODS)}.\n\n"
    f"This project adds {' and '.join(OWN_LINES)}.\n\n"
    f"The baselines are {', '.join(name for name, method in METHODS.items() if not method.similarity)}."
)
# In this order. What most work needs is in no panel here, and so comes first.
PANELS = {
    "The comparison": "control repeats trials inner_folds record",
    "Columns": "id_column drop show_columns with_columns missing bins weight_column",
    "Reading the file": "header decimal encoding sheet",
    "Several raters": "rater counts ratings",
    "The split": "group split_column test test_images val_share test_share folds fold",
    "Images": "label_pattern image_size augment readout stages pretrained weights",
    "Text": "max_tokens text_prefix fine_tune",
    "Uneven classes": "balance class_weights",
    "The network and its training": "width pieces dropout lr batch_size weight_decay optimizer schedule "
    "least_steps average proxy_lr_factor",
    "The methods' constants": " ".join([*MethodOptions.model_fields, "set"]),
    "Experiments": " ".join(["sweep", *HARDSHIPS]),
    "Built-in data sets": "root category n_classes noise n_raters",
    "Recording for the player": "tracked snapshots umap",
    "Where it runs": "device workers address stack",
}
_PLACES = {name: panel for panel, names in PANELS.items() for name in names.split()}
# A shorter list is easier to read in one piece.
_MOST_UNSORTED = 14
# Their --no- forms work, and are not worth a column of the help.
_OFF_BY_DEFAULT = {
    name for name, field in (DataSpec.model_fields | Settings.model_fields).items() if field.default is False
}


class Command(NotingRepeats):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """The command ends after its help, so this may change its options."""
        options: list[Any] = [each for each in self.params if each.param_type_name == "option"]
        for option in options:
            # Its sentence says what it takes, better than the name of a type would.
            option.metavar = ""
            if option.name in _OFF_BY_DEFAULT:
                option.secondary_opts = []
        if len(options) > _MOST_UNSORTED:
            for option in options:
                option.rich_help_panel = _PLACES.get(option.name)
            order: list[object] = list(_PLACES)
            self.params.sort(key=lambda each: order.index(each.name) if each.name in order else -1)
        super().format_help(ctx, formatter)
