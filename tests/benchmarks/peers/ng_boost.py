"""NGBoost's normal regression, stopped early on its own validation share."""

from ngboost import NGBRegressor


def fit_and_predict(x, y, at):
    model = NGBRegressor(n_estimators=2000, early_stopping_rounds=50, verbose=False, random_state=0)
    out = model.fit(x, y).pred_dist(at, max_iter=model.best_val_loss_itr).params
    return out["loc"], out["scale"] ** 2
