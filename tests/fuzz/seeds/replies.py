from support.scope_models import bit_file


def seeds():
    yield b"r3925841D02DC09FBDC118597196A0B32"
    yield bytes.fromhex("1472103925841d02dc09fbdc118597196a0b3240")
    yield bytes.fromhex("03650102eb")
    yield bytes.fromhex("acf52cb708fc1e737743002fe649f1e855")
    yield bytes.fromhex("0202fd000800000001000000233134800a00ff0a")
    yield from (b"#9000000004abcd\n", b"#(4)abcd", b"#0abcd\n", b":WFMO:YMULT 2.5E-1")
    yield bit_file(size=8)
