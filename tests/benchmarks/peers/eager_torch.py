"""One small mean-variance network in ordinary eager Torch, with its data on the device."""

import torch
from torch import nn


def train(x, y, depth, width, epochs, batch_size, device):
    x, y = (torch.tensor((a - a.mean(0)) / a.std(0), device=device).float() for a in (x, y))
    layers = [nn.Linear(x.shape[1], width), nn.SiLU()]
    for _ in range(depth - 1):
        layers += [nn.Linear(width, width), nn.SiLU()]
    network = nn.Sequential(*layers, nn.Linear(width, 2)).to(device)
    optimizer = torch.optim.Adam(network.parameters())
    for _ in range(epochs):
        for rows in torch.randperm(len(x), device=device).split(batch_size):
            mean, raw = network(x[rows]).unbind(dim=1)
            variance = nn.functional.softplus(raw)
            loss = (variance.log() + (y[rows] - mean) ** 2 / variance).mean() / 2
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return loss.item()
