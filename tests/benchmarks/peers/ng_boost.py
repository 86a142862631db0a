"""NGBoost's normal regression with its defaults.

Its early stopping splits by row, so replicates leak into the validation and it scores worse.
"""

from ngboost import NGBRegressor


def fit_and_predict(x, y, at):
    out = NGBRegressor(verbose=False, random_state=0).fit(x, y).pred_dist(at).params
    return out["loc"], out["scale"] ** 2
