"""Checks of the arrays that an encoder gives."""

import numpy as np

from azero.plugins.contract.trial import Trial, require
from azero.rules.encoder import Layout
from azero.rules.graphs import Graphs, Inputs

_BATCH = 64


def check_inputs(trial: Trial) -> str:
    encoder, name = trial.encoder, trial.name
    has_layout = isinstance(getattr(encoder, "layout", None), Layout)
    require(has_layout, f"{name} must set `layout` to an azero.Layout")
    _check_layout(layout := encoder.layout, name)
    positions, rows = trial.positions, trial.spread(_BATCH)
    rule = f"{name}.observe must return an array [states, numbers]"
    require(isinstance(positions, np.ndarray), rule)
    require(positions.ndim == 2 and len(positions) == len(trial.states), rule)
    rule = f"{name}.observe must use numbers of at most 4 bytes, such as int8 or float32"
    require(positions.dtype.kind in "biuf" and positions.itemsize <= 4, rule)

    positions = trial.positions = positions.copy()
    given = positions[rows]
    inputs = encoder.inputs(given)
    unchanged = np.array_equal(given, positions[rows], equal_nan=True)
    require(unchanged, f"{name}.inputs must not change its input")
    views = _arrays(inputs, layout, len(rows), name)
    arrays = [view.copy() for view in views]
    for index, row in list(enumerate(rows))[:: len(rows) // 8 + 1]:
        state, rule = trial.states[row], "must give a state the same output in any batch"
        alone = encoder.observe([state])
        require(np.array_equal(alone, positions[[row]]), f"{name}.observe {rule}", state)
        pairs = zip(_arrays(encoder.inputs(alone), layout, 1, name), arrays, strict=True)
        same = all(np.allclose(one[0], many[index], atol=1e-5) for one, many in pairs)
        require(same, f"{name}.inputs {rule}", state)
    kept = all(map(np.array_equal, views, arrays))
    require(kept, f"{name}.inputs must return new arrays: it has changed some that it gave earlier")
    for method, outputs in (("observe", [positions]), ("inputs", arrays)):
        varied = len(rows) < 3 or any((output != output[0]).any() for output in outputs)
        require(varied, f"{name}.{method} must show the state: it gives the same numbers for all")

    parts = [f"{'x'.join(map(str, layout.shape))} numbers"] if layout.shape else []
    if graph := layout.graph:
        parts.append(f"a graph of up to {graph.nodes} nodes and {graph.edges} edges")
    return f"the encoder {encoder.name!r} gives {' and '.join(parts)}"


def _check_layout(layout: Layout, name: str) -> None:
    shape, graph = layout.shape, layout.graph
    numbers = layout.cell_slots, layout.global_slots, *shape, *(graph or ())
    whole = all(isinstance(number, int | np.integer) and number >= 0 for number in numbers)
    require(whole, f"{name}.layout must hold whole numbers")
    rule = f"{name}.layout.shape must be a tuple: (height, width, planes), or (features,)"
    lengths = (0, 3) if graph else (1, 3)
    require(type(shape) is tuple and len(shape) in lengths and min(shape, default=1) > 0, rule)
    require(layout.cells or not layout.cell_slots, f"{name}.layout has cell_slots, but no board")
    require(layout.slots > 0, f"{name}.layout must have slots, for the actions")
    if graph:
        sizes = graph.nodes, graph.edges, graph.node_features, graph.relations
        require(min(sizes) > 0, f"{name}.layout.graph must have nodes, edges, and node features")


def _arrays(inputs: Inputs, layout: Layout, count: int, name: str) -> list[np.ndarray]:
    """All that the network sees, once it is known to fit the layout."""
    wanted, kind = layout.blank(count), "azero.Graphs" if layout.graph else "an array"
    require(isinstance(inputs, type(wanted)), f"{name}.inputs must return {kind}, as in its layout")
    found, expected = (vars(x) if isinstance(x, Graphs) else {"": x} for x in (inputs, wanted))
    for key, array in found.items():
        rule = f"{name}.inputs must return {f'{key} as ' if key else ''}{_form(expected[key])}"
        require(_form(array) == _form(expected[key]), f"{rule}, not {_form(array)}")
    if isinstance(inputs, Graphs):
        found = _real_parts(inputs, layout, name)
    arrays = [array for array in found.values() if array is not None]
    finite = all(np.isfinite(array).all() for array in arrays)
    require(finite, f"{name}.inputs must return finite numbers")
    return arrays


def _form(array: np.ndarray | None) -> str:
    return "None" if array is None else f"{array.dtype} {list(array.shape)}"


def _real_parts(graphs: Graphs, layout: Layout, name: str) -> dict[str, np.ndarray]:
    """With zeros for padding, whose contents do not matter."""
    room, parts = layout.graph, dict(vars(graphs))
    assert room
    nodes, edges = graphs.n_node[:, None], graphs.n_edge[:, None]
    fewest = room.nodes if room.fixed_nodes else 1
    fit = (nodes >= fewest) & (nodes <= room.nodes) & (edges >= 0) & (edges <= room.edges)
    require(fit.all(), f"{name}.inputs must keep n_node and n_edge within layout.graph")
    parts["nodes"] = np.where((np.arange(room.nodes) < nodes)[..., None], graphs.nodes, 0)
    real = np.arange(room.edges) < edges
    parts["edges"] = np.where(real[..., None], graphs.edges, 0)
    for key, end in {"senders": nodes, "receivers": nodes, "relations": room.relations}.items():
        parts[key] = numbers = np.where(real, parts[key], 0)
        limit = "layout.graph.relations" if key == "relations" else "n_node"
        rule = f"{name}.inputs must give {key} from 0 to below {limit}"
        require(((numbers >= 0) & (numbers < end)).all(), rule)
    if (owners := graphs.cell_nodes) is not None:
        rule = f"{name}.inputs must give cell_nodes below n_node, or -1"
        require(((owners >= -1) & (owners < nodes[..., None])).all(), rule)
    return parts


def check_slots(trial: Trial) -> str:
    encoder, legal, name = trial.encoder, trial.legal, trial.name
    layout, slots, rows = encoder.layout, encoder.slots(trial.positions, legal), legal.rows
    rule = f"{name}.slots must return an array of integers, one for each of legal.items"
    require(isinstance(slots, np.ndarray) and slots.dtype.kind in "iu", rule)
    require(slots.shape == legal.items.shape, rule)

    def check(faults: np.ndarray, rule: str) -> None:
        at = int(faults.argmax())
        found = f"action {legal.items[at]} gets slot {slots[at]}"
        require(not faults.any(), f"{name}.slots must {rule}, but {found}", trial.states[rows[at]])

    check((slots < 0) | (slots >= layout.slots), f"stay below the layout's {layout.slots} slots")
    repeated = np.ones(len(slots), bool)
    repeated[np.unique(rows * layout.slots + slots.astype(int), return_index=True)[1]] = False
    check(repeated, "give each legal action a slot of its own")
    if graph := layout.graph:
        ends = np.empty((2, len(trial.states)), int)
        for start in range(0, len(trial.states), _BATCH):
            graphs = encoder.inputs(trial.positions[start : start + _BATCH])
            assert isinstance(graphs, Graphs)
            ends[:, start : start + _BATCH] = graphs.n_node, graphs.n_edge
        node_end = layout.first_node_slot + ends[0, rows] * graph.node_slots
        edge_end = layout.first_edge_slot + ends[1, rows] * graph.edge_slots
        padding = (slots >= node_end) & (slots < layout.first_edge_slot)
        padding |= (slots >= edge_end) & (slots < layout.first_global_slot)
        check(padding, "keep off the padding of a graph")
    placed = np.mean(slots < layout.first_global_slot)
    return (
        f"{layout.slots:,} slots for up to {legal.lengths.max()} legal actions; "
        f"{placed:.0%} of those have a cell, node or edge"
    )
