"""An ordinary Keras model and optimizer, with the whole training loop compiled by XLA.

`Model.fit` spends its time in Python between steps. Here the steps run inside one compiled loop,
which is kept and reused by every later fit of the same shape.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from uqbench import Floats, Ints
from uqbench_methods.networks.recipe import LEAST_VARIANCE, PITCH, Recipe, Singles
from uqbench_methods.networks.schedule import Schedule

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import tensorflow as tf

DEVICES = {"cpu": "/CPU:0", "cuda": "/GPU:0"}


class KerasLoop:
    """Trains a stack of one network."""

    def __init__(
        self,
        recipe: Recipe,
        weights: Singles,
        table: Singles,
        rngs: Sequence[np.random.Generator],
        device: str,
    ) -> None:
        self._weights, self._rngs = weights[0], rngs
        self._device, self._network = DEVICES[device], _network(recipe, device)
        with tf.device(self._device):
            self._table = tf.constant(table)
            self._network.reset(weights[0])

    def batches(self, schedule: Schedule, rows: Ints, epochs: range) -> Ints:
        return schedule.batches(rows, epochs, len(self._table) - 1, self._rngs)

    def advance(self, batches: Ints, rates: Floats) -> None:
        with tf.device(self._device):
            rows = batches[0].astype(np.int32)
            self._weights = self._network.train(self._table, rows, rates.astype(np.float32))

    def weights(self) -> Singles:
        return np.array(self._weights)[None]

    @staticmethod
    def stack_size(recipe: Recipe, batch_size: int, device: str) -> int:
        return 1

    @staticmethod
    def forward(
        recipe: Recipe, weights: Singles, x: Singles, masks: Singles | None, device: str
    ) -> Singles:
        with tf.device(DEVICES[device]):
            return np.stack(list(map(_network(recipe, device).call, weights, x)))


class _Network:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        inputs, *hidden, outputs = recipe.sizes
        usual = keras.activations.get(recipe.activation)

        def first(x: Any) -> Any:
            return tf.concat(
                [tf.sin(PITCH * x[:, : recipe.sines]), usual(x[:, recipe.sines :])], axis=1
            )

        dense = [
            keras.layers.Dense(
                size, first if recipe.sines and k == 0 else usual, kernel_initializer="zeros"
            )
            for k, size in enumerate(hidden)
        ]
        head = keras.layers.Dense(outputs, kernel_initializer="zeros")
        self.model = keras.Sequential([keras.Input((inputs,)), *dense, head])
        settings = {
            "global_clipnorm": recipe.clip_norm,
            "weight_decay": recipe.weight_decay or None,
        }
        if recipe.optimizer == "rmsprop":
            self.optimizer = keras.optimizers.RMSprop(**settings)
        else:
            self.optimizer = keras.optimizers.Adam(beta_2=0.99, **settings)
        self.optimizer.build(self.model.weights)
        self.train = tf.function(self._train, jit_compile=True, autograph=False)

    def reset(self, weights: Singles) -> None:
        for variable, value in zip(self.model.weights, self._split(weights), strict=True):
            variable.value.assign(value)
        for variable in self.optimizer.variables:
            variable.value.assign(np.zeros(variable.shape, variable.dtype))

    def call(self, weights: Singles, x: Singles) -> Any:
        values = [tf.constant(part) for part in self._split(weights)]
        return self.model.stateless_call(values, [], tf.constant(x))[0]

    def _split(self, weights: Singles) -> list[Singles]:
        shapes = [variable.shape for variable in self.model.weights]
        parts = np.split(weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _train(self, table: Any, batches: Any, rates: Any) -> Any:
        """Gives the weights as one vector."""
        inputs, variables, steps = self.recipe.sizes[0], self.model.weights, tf.shape(rates)[0]

        def step(k: Any, sums: list[Any]) -> list[Any]:
            batch = tf.gather(table, batches[k])
            with tf.GradientTape() as tape:
                loss = mean_loss(self.recipe, self.model(batch[:, :inputs]), batch[:, inputs:])
            self.optimizer.learning_rate = rates[k]
            self.optimizer.apply(tape.gradient(loss, variables), variables)
            return [k + 1, [total + v for total, v in zip(sums, variables, strict=False)]]

        zeros = [tf.zeros(v.shape) for v in variables if self.recipe.averaged]
        _, sums = tf.while_loop(lambda k, _: k < steps, step, [0, zeros])
        parts = [total / tf.cast(steps, tf.float32) for total in sums] or variables
        return tf.concat([tf.reshape(part, [-1]) for part in parts], axis=0)


@lru_cache(maxsize=8)
def _network(recipe: Recipe, device: str) -> _Network:
    with tf.device(DEVICES[device]):
        return _Network(recipe)


def mean_loss(recipe: Recipe, outputs: Any, targets: Any) -> Any:
    """The weighted mean over a batch; the last target is the weight."""
    weight = targets[:, -1] / tf.maximum(tf.reduce_sum(targets[:, -1]), 1e-20)
    if recipe.loss == "classes":
        return -tf.reduce_sum(targets[:, :-1] * tf.nn.log_softmax(outputs) * weight[:, None])
    mean, raw = tf.unstack(outputs, axis=1)
    variance = tf.nn.softplus(raw) + LEAST_VARIANCE
    squared = tf.square(mean - targets[:, 0]) + targets[:, 1]
    if recipe.beta:
        weight *= tf.stop_gradient(variance) ** recipe.beta
    return tf.reduce_sum((tf.math.log(variance) + squared / variance) * weight) / 2
