"""The flags that several commands share."""

from collections.abc import Collection, Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lensflow.cli.repeats import EFFECT_FLAGS, Command, Commands
from lensflow.core.errors import ConfigError

if TYPE_CHECKING:
    from lensflow.schema.options import Option

_STEP_FLAGS = "lensflow.step_flags"


def group(text: str) -> typer.Typer:
    """A group of commands, which prints its help when it is given none."""
    commands = Commands(help=text, rich_markup_mode=None)

    @commands.callback(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...")
    def require_a_command(context: typer.Context) -> None:
        if context.invoked_subcommand is None:
            print(context.get_help())
            raise typer.Exit(2)

    return commands


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def switch(names: str, text: str) -> Any:
    return typer.Option(names, help=text, show_default=False)


Text = str | None
Switch = bool | None
Pipeline = Annotated[
    list[str] | None,
    option("NAME", "face-parsing (default), one of 'lensflow pipelines', or a file. Repeatable."),
]
Model = Annotated[Text, option("NAME", "The pipeline's main model, or a manifest file.")]
Weights = Annotated[Text, option("FILE", "Other weights for that model.")]
Precision = Annotated[Text, option("f32|bf16|f16", "Default: the device's choice.")]
Detector = Annotated[Text, option("NAME", "Another detector, such as yunet for small faces.")]
Commercial = Annotated[
    Switch, switch("--commercial/--no-commercial", "Use only models that are free to sell with.")
]
Device = Annotated[Text, option("NAME", "CPU (default), GPU, NPU, AUTO, CUDA, TENSORRT, ORT, ...")]
Cluster = Annotated[Text, option("ADDRESS", "Use a Ray cluster: auto, or its head's HOST:PORT.")]
KeyFile = Annotated[Path | None, option("FILE", "Holds an encrypted model's key.")]
NumRequests = Annotated[
    int | None, option("N", "Frames in flight for each camera. Default: by the source.")
]
VideoCodec = Annotated[Text, option("NAME", "Of a video: h264, h265, av1, vp9, prores or ffv1.")]
Quality = Annotated[Text, option("LEVEL", "Of a video: low, medium, high, or a CRF such as 18.")]
Duration = Annotated[float | None, option("SECONDS", "Stop after this long.")]
# Read in main(), so that it also covers faults in reading the other flags.
Verbose = Annotated[bool, switch("--verbose", "Log more, with tracebacks.")]


def settings_in(context: typer.Context, *own: str) -> dict[str, Any]:
    """The settings among a command's parameters. None is "not given"."""
    given = context.params | context.meta.get(_STEP_FLAGS, {})
    flags = {name: None if value in ((), []) else value for name, value in given.items()}
    if "step_option" in flags or context.meta.get(EFFECT_FLAGS):
        assignments = flags.pop("step_option", None) or ()
        flags["step_options"] = _step_options(assignments, context.meta[EFFECT_FLAGS])
    return {name: value for name, value in flags.items() if name not in (*own, "verbose")}


def with_step_flags(*names: str) -> type[Command]:
    """A kind of command that has a flag for these of the steps' options, or else for all.

    They are made only when that command is used, because the steps take a while to import.
    """

    class WithStepFlags(Command):
        _step_flags: list[Any] | None = None

        def is_list(self, name: str) -> bool:
            declared = _declaration_of(name)
            return bool(declared and "," in (declared.metavar or ""))

        def is_for_effects(self, name: str) -> bool:
            declared = _declaration_of(name)
            return bool(declared and declared.live)

        def get_params(self, ctx: Any) -> list[Any]:
            if self._step_flags is None:
                self._step_flags = _make_step_flags(names)
                self.params[-1:-1] = self._step_flags  # before --verbose
            return super().get_params(ctx)

        def invoke(self, ctx: Any) -> Any:
            # The command's function has no parameters for them.
            own = (flag.name for flag in self._step_flags or ())
            ctx.meta[_STEP_FLAGS] = {name: ctx.params.pop(name) for name in own}
            return super().invoke(ctx)

    return WithStepFlags


def _declaration_of(name: str) -> "Option | None":
    from lensflow.config.shorthands import shorthands

    return shorthands()[name].option if name in shorthands() else None


def _make_step_flags(names: Collection[str]) -> list[Any]:
    from lensflow.config.shorthands import flag_names, shorthands

    hints: dict[str, Any] = {}
    for name, parameter in shorthands().items():
        declared, flags = parameter.option, flag_names(name)
        if declared and flags and (name in names or not names):
            if parameter.is_switch:
                hints[name] = Annotated[Switch, switch(flags[0], declared.help)]
            else:
                hints[name] = Annotated[Text, option(declared.metavar or "", declared.help, *flags)]

    # Typer makes flags only from a function's signature.
    def holder() -> None: ...

    holder.__annotations__ = hints
    holder.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter(n, Parameter.KEYWORD_ONLY, default=None, annotation=h) for n, h in hints.items()]
    )
    app = typer.Typer(add_completion=False)
    app.command()(holder)
    return list(typer.main.get_command(app).params)


def _step_options(
    assignments: Sequence[str], known: dict[str, dict[str, str]]
) -> dict[str, dict[str, str]] | None:
    """Those that are `known`, and more from `STEP.OPTION=VALUE`."""
    steps = dict(known)
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        step, _, name = target.strip().rpartition(".")
        if not (step and equals):
            raise ConfigError(
                "Write --step-option as STEP.OPTION=VALUE, as in recolour.colour=teal."
            )
        if steps.setdefault(step, {}).setdefault(name.replace("-", "_"), value) != value:
            raise ConfigError(f"'{step}.{name}' was given two values. Keep one.")
    return steps or None
