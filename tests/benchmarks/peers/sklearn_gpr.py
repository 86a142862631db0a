"""scikit-learn on all the rows, with a length per input and learned noise."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel


def fit_and_predict(x, y, at):
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel()
    mean, sd = (
        GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y).predict(at, return_std=True)
    )
    return mean, sd**2
