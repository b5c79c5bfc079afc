"""From `[network]` and an encoder's layout to an architecture and its options."""

from typing import Any

from azero.base.errors import UserError, unknown
from azero.networks.architecture import Architecture, Size
from azero.networks.dcnn import DCNN
from azero.networks.graph_network import GraphNetwork, Hybrid
from azero.networks.image_networks import ConvLSTM, Plain, Tower
from azero.networks.move_network import MoveNetwork
from azero.networks.resnet import MLP, ResNet
from azero.networks.settings import NetworkSettings, UnknownSetting
from azero.networks.transformer import Transformer
from azero.rules.encoder import Layout

BUILT_IN: tuple[type[Architecture], ...] = (
    *(MoveNetwork, ConvLSTM, Hybrid, GraphNetwork, ResNet, MLP),  # `auto` takes the first to suit
    *(DCNN, Tower, Plain, Transformer),
)


def own_keys(architecture: type[Architecture]) -> list[str]:
    return [key for key in architecture.Options.model_fields if key not in Size.model_fields]


def built_in_defaults() -> dict[str, Any]:
    """Of the settings that any of azero's architectures has."""
    return {k: each.Options.model_fields[k].default for each in BUILT_IN for k in own_keys(each)}


def architecture_of(settings: NetworkSettings, layout: Layout) -> type[Architecture]:
    possible = [each for each in BUILT_IN if each.suits(layout)]
    name = settings.architecture
    chosen = possible[0] if name == "auto" else Architecture.named(name)
    if chosen.suits(layout):
        return chosen
    board = len(layout.shape) == 3
    kind = "a graph" if layout.graph else "a board" if board else "flat"
    if chosen is ConvLSTM and Tower in possible:
        kind += " without past positions"
    elif chosen in (ConvLSTM, Tower, Plain) and board and layout.global_slots:
        kind += " with moves that have no cell"
    raise UserError(
        f"the output of the encoder {settings.encoder!r} is {kind}: use network.architecture = "
        f"{' or '.join(repr(each.name) for each in possible)}, not {name!r}"
    )


def options_of(settings: NetworkSettings, architecture: type[Architecture]) -> Any:
    """The keys of azero's other architectures are passed over, since a recipe may set those."""
    own, others = own_keys(architecture), built_in_defaults()
    for key in settings.own:
        if key not in own and key not in others:
            valid = [f"network.{each}" for each in (*NetworkSettings.model_fields, *own)]
            raise UnknownSetting(unknown("setting", f"network.{key}", valid))
    values = {key: value for key, value in settings if key in own or key in Size.model_fields}
    return architecture.parse_options(values, "network", Size)


def completed(settings: NetworkSettings, layout: Layout) -> NetworkSettings:
    """With all the settings of its architecture, and no others."""
    options = options_of(settings, architecture_of(settings, layout)).model_dump(mode="json")
    return NetworkSettings(architecture=settings.architecture, encoder=settings.encoder, **options)
