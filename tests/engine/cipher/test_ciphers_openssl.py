"""The ciphers against OpenSSL's."""

import random
import shutil
import subprocess

import pytest
from support.program import BUILD


def output(command, given):
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


# Triple DES with one key three times is DES, and needs no legacy provider.
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
@pytest.mark.parametrize(
    ("cipher", "theirs", "key_bytes", "copies"),
    [
        ("aes128", "-aes-128-ecb", 16, 1),
        ("aes192", "-aes-192-ecb", 24, 1),
        ("aes256", "-aes-256-ecb", 32, 1),
        ("des", "-des-ede3", 8, 3),
    ],
)
def test_random_keys_and_blocks(cipher, theirs, key_bytes, copies):
    source = random.Random(cipher)
    for _ in range(8):
        key, blocks = source.randbytes(key_bytes), source.randbytes(1024)
        expected = output(["openssl", "enc", theirs, "-nopad", "-K", key.hex() * copies], blocks)
        assert len(expected) == len(blocks)
        assert output([BUILD / "tests/cipher_driver", cipher], key + blocks) == expected
