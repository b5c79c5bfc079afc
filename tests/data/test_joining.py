"""`azero data join`."""

import pytest

import azero
from azero.data import writer
from azero.data.store import SPLITS
from support.runs import TINY, records_in


def generated(out, seed, game="connect_four", **options):
    return azero.generate_data(game, "random", out, games=60, seed=seed, **options).dataset


def contents(split, *datasets):
    records = [record for dataset in datasets for record in records_in(dataset, split)]
    return [(r.actions.tolist(), r.policy.tolist(), r.values.tobytes()) for r in records]


def test_every_game_keeps_its_labels_and_its_split():
    teachers = {"a": "mcts:sims=2", "b": "mcts:sims=3"}
    for seed, (out, teacher) in enumerate(teachers.items()):  # with splits that no hash gives
        azero.label_data(generated(f"{out}-games", seed), teacher, out, per_game=1, random_share=1)
    assert azero.join_data(["a", "b"], "both").games == 120
    for split in SPLITS:
        assert contents(split, "both") == contents(split, "a", "b")
    azero.fit("both", "fit", steps=1, settings={k: v for k, v in TINY.items() if "network" in k})
    parts = azero.show_model("fit").provenance["dataset"]["source"]["joined"]
    assert [part["sha256"] for part in parts] == [azero.data_info(n).sha256 for n in teachers]


def test_a_join_that_was_cut_short_goes_on(monkeypatch):
    parts, add = [generated("a", 0), generated("b", 1)], writer.DatasetWriter.add

    def add_some(self, records, split):
        add(self, records, split)
        if sum(len(shard.records) for shard in self._growing.values()) > 60:
            raise KeyboardInterrupt

    monkeypatch.setattr(writer.DatasetWriter, "add", add_some)
    with pytest.raises(KeyboardInterrupt):
        azero.join_data(parts, "both")
    monkeypatch.setattr(writer.DatasetWriter, "add", add)
    assert not azero.data_info("both").finished
    azero.join_data(parts, "both")
    for split in SPLITS:
        assert contents(split, "both") == contents(split, *parts)


def test_data_sets_of_different_kinds_are_refused(refused):
    generated("a", 0)
    generated("other", 0, "tic_tac_toe")
    azero.label_data("a", "mcts:sims=2", "labels", games=2)
    assert "games of tic_tac_toe" in refused("data", "join", "a", "other", "--out", "both")
    assert "the value search" in refused("data", "join", "a", "labels", "--out", "both")
    assert "at least two" in refused("data", "join", "a", "--out", "both")
    assert "not empty" in refused("data", "join", "a", "a", "--out", "labels")
