def seeds():
    yield b"group == 1 and plaintext[0] < 0x10"
    yield b"not (group = -3 or gain > 1.5e-3) && !(plaintext[15] >= 7 || gain <= 0)"
    yield b"plaintext != 0xda39a3ee5e6b4b0d3255bfef95601890"
