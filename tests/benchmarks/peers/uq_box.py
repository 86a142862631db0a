"""lightning-uq-box's deep ensemble of mean-variance networks, on standardised data."""

import tempfile
from functools import partial

import torch
from lightning import Trainer
from lightning_uq_box.models import MLP
from lightning_uq_box.uq_methods import DeepEnsembleRegression, MVERegression
from torch.utils.data import DataLoader

QUIET = dict.fromkeys(
    ("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"), False
)


def fit_and_predict(x, y, at):
    inputs, queries = (torch.tensor((a - x.mean(0)) / x.std(0)).float() for a in (x, at))
    targets = torch.tensor((y - y.mean()) / y.std()).float()[:, None]
    rows = [{"input": a, "target": b} for a, b in zip(inputs, targets, strict=True)]
    members = []
    with tempfile.TemporaryDirectory() as folder:
        for k in range(5):
            network = MLP(n_inputs=x.shape[1], n_hidden=[50], n_outputs=2)
            member = MVERegression(
                network, burnin_epochs=5, optimizer=partial(torch.optim.Adam, lr=0.01)
            )
            trainer = Trainer(max_epochs=40, accelerator="cpu", limit_val_batches=0, **QUIET)
            trainer.fit(member, DataLoader(rows, batch_size=100, shuffle=True))
            trainer.save_checkpoint(f"{folder}/{k}.ckpt")
            members.append({"base_model": member, "ckpt_path": f"{folder}/{k}.ckpt"})
        out = DeepEnsembleRegression(members).predict_step(queries)
    mean, sd = (out[name].detach().numpy().ravel() for name in ("pred", "pred_uct"))
    return y.mean() + y.std() * mean, (y.std() * sd) ** 2
