from tests.models.llama.conftest import tiny  # noqa: F401  (a fixture)
