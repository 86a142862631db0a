import uqbench


def test_it_makes_none_of_the_common_mistakes():
    uqbench.check("ngboost").raise_for_failures()
