import pytest

from satchel import ConfigError
from satchel.base.settings import load_config
from satchel.server.settings import load_server_config

TEXT = '[backends.cloud]\nkind = "openai"\nmodel = "modèle"\n'


def load(tmp_path, content):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


def test_with_no_file_the_proxy_comes_first_and_a_local_model_last(tmp_path):
    assert load_config(tmp_path / "absent.toml").order == ["proxy", "local"]
    assert load(tmp_path, TEXT).order == ["proxy", "cloud", "local"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert load(tmp_path, TEXT.replace("\n", "\r\n").encode(encoding)) == load(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT + "context_widow = 9", "unknown key 'context_widow'; did you mean 'context_window'"),
        (TEXT + "context_window = 9", r"backends\.cloud\.context_window: .* 128"),
        (TEXT + 'base_url = "example.org"', "base_url"),
        ('[chat]\nbackends = ["clod"]', r"add a \[backends.clod\] table"),
        ('[backends.x]\nkind = "lama"', "'llama'"),
        (TEXT + '[chat]\nbackends = ["clod"]', "did you mean 'cloud'"),
        ('[backends.x]\nknd = "llama"', "unknown key 'knd'; did you mean 'kind'"),
        ('[backends.x]\nmodel = "m"', "set kind to one of openai"),
        ("[SYNC]\n[retreival]", "did you mean 'sync'.*did you mean 'retrieval'"),
        (TEXT + 'base_url = "C:\\Users\\me"', "line 4.*single quotes"),
        (TEXT + "base_url = “x”", "line 4.*curly quotes"),
        (TEXT + "threads\xa0= 2", "line 4.*no-break space"),
        (f"```toml\n{TEXT}```", "line 1.*backticks"),
        ("[chat\n", "not valid TOML.*line 1"),
        (TEXT.encode("cp1252"), "line 3: not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(ConfigError, match=cause):
        load(tmp_path, content)


def test_a_key_pasted_into_the_file_is_not_repeated(tmp_path):
    with pytest.raises(ConfigError, match="api_key_env") as caught:
        load(tmp_path, TEXT + 'api_key = "sk-secret"')
    assert "sk-secret" not in str(caught.value)


def test_a_choice_of_words_is_taken_in_any_letter_case(tmp_path):
    text = '[chat]\non_break = "Restart"\n[backends.own]\nkind = "LLAMA"\nstandby = "Never"\n'
    config = load(tmp_path, text + TEXT.replace("openai", "OpenAI"))
    assert config == load(tmp_path, text.lower() + TEXT)

    jwt = '[jwt]\naudience = "A"\njwks_url = "https://a.example"\nalgorithms = ["rs256", "EDDSA"]'
    (tmp_path / "server.toml").write_text(text + jwt)
    server = load_server_config(tmp_path / "server.toml")
    assert (server.backends["own"].kind, server.jwt.algorithms) == ("llama", ["RS256", "EdDSA"])
