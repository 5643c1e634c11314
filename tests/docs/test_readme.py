from tests.docs.pages import run_page


def test_three_calls_make_an_experiment_that_learns(service, tmp_path):
    assert run_page("README.md", service, tmp_path).endswith('{"outcome":"accepted"}')

    with service.client() as http:
        arms = http.get("/experiments/headline/results").json()["arms"]
    (clicked,) = [arm for arm in arms if arm["rewards"]]
    assert clicked["probability_best"] > 0.5
