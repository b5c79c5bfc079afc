"""Weights & Biases and MLflow, offline and with their telemetry off, and TensorBoard."""

from pathlib import Path

import pytest

from azero.training import tracking
from support.runs import metrics_of, train_tiny


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")


def test_mlflow_has_one_record_of_a_resumed_run(run):
    from mlflow import MlflowClient

    for _ in range(2):
        train_tiny("run", steps=1, track="mlflow")
    client = MlflowClient()
    (record,) = client.search_runs([client.get_experiment_by_name("azero").experiment_id])
    assert (record.info.status, record.data.params["network.channels"]) == ("FINISHED", "8")
    logged = client.get_metric_history(record.info.run_id, "train/policy_loss")
    rows = [row for row in metrics_of("run", "train") if row["steps"] > 40 and "policy_loss" in row]
    assert [(m.step, m.value) for m in logged] == [(r["steps"], r["policy_loss"]) for r in rows]
    copy = client.download_artifacts(record.info.run_id, "model.safetensors", ".")
    assert Path(copy).read_bytes() == run.model.read_bytes()


def test_wandb_gets_the_settings_the_metrics_and_the_model(run):
    wandb = pytest.importorskip("wandb")
    try:
        train_tiny("run", steps=1, track=["wandb"])
    finally:
        wandb.teardown()
    (record,) = run.path.glob("wandb/offline-run-*/*.wandb")
    for text in (b"network.channels", b"train/policy_loss", b"model.safetensors"):
        assert text in record.read_bytes()


def test_a_service_that_goes_away_costs_the_run_nothing(run, monkeypatch, caplog):
    def away(*arguments):
        raise ConnectionError("no route")

    monkeypatch.setattr(tracking._Mlflow, "write", away)
    assert train_tiny("run", steps=1, track="mlflow").steps == 41
    assert caplog.text.count("no route") == 1


def test_an_unknown_service_is_refused(refused):
    assert "Did you mean 'wandb'" in refused("train", "tic_tac_toe", "--track=wanb", "--workers=0")


def test_tensorboard_has_the_settings(run):
    events = b"".join(path.read_bytes() for path in run.tensorboard.iterdir())
    assert b"network.channels = 8" in events
    assert b"_hparams_/session_start_info" in events
