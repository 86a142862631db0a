"""The paper's recipe through `Model.fit`."""

import keras
import numpy as np
from keras import ops


def nll(y, outputs):
    variance = ops.softplus(outputs[:, 1])
    return (ops.log(variance) + (y - outputs[:, 0]) ** 2 / variance) / 2


def fit_and_predict(x, y, at, depth, width, start, **compiling):
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(width, "elu") for _ in range(depth)]
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(2)])
    values = iter(start)
    model.set_weights(
        [np.fromiter(values, float, w.size).reshape(w.shape) for w in model.get_weights()]
    )
    model.compile(keras.optimizers.RMSprop(0.001), nll, **compiling)
    model.fit(x, y, batch_size=32, epochs=100, verbose=0)
    outputs = model(at)
    return outputs[:, 0], ops.softplus(outputs[:, 1])
