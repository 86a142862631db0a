"""Duan et al., "NGBoost: Natural Gradient Boosting for Probabilistic Prediction" (2020)."""

from ngboost import NGBRegressor
from sklearn.tree import DecisionTreeRegressor

import uqbench


def fit(cell: uqbench.Cell) -> uqbench.Predict:
    scaling, params = uqbench.Scaling.of(cell.train), cell.params
    # NGBoost's own validation split goes by row, which would leak replicates.
    split = uqbench.split_by_input(cell.train, 0.2, uqbench.derive_rng(cell.seed, "stopping"))
    model = NGBRegressor(
        Base=DecisionTreeRegressor(max_depth=params["depth"], random_state=cell.seed),
        n_estimators=params["trees"],
        learning_rate=params["learning_rate"],
        random_state=cell.seed,
        verbose=False,
    )
    (x, y), (held_x, held_y) = (
        (scaling.inputs(d.x), scaling.targets(d.y)) for d in (split.train, split.test)
    )
    model.fit(x, y, X_val=held_x, Y_val=held_y, early_stopping_rounds=30)

    def predict(x: uqbench.Floats) -> uqbench.Normal:
        normal = model.pred_dist(scaling.inputs(x), max_iter=model.best_val_loss_itr + 1).params
        return uqbench.Normal(normal["loc"], aleatoric_var=normal["scale"] ** 2).rescaled(
            *scaling.y
        )

    return predict
