"""hetGPy's heteroscedastic GP with a Matérn 5/2 kernel, and otherwise its defaults."""

from hetgpy import hetGP


def fit_and_predict(x, y, at):
    model = hetGP()
    model.mleHetGP(X=x, Z=y, covtype="Matern5_2")
    out = model.predict(at)
    return out["mean"], out["sd2"] + out["nugs"]
