def seeds():
    block = "2b7e151628aed2a6abf7158809cf4f3c"
    yield f"plaintext,m[0],m[1],g1,g2,sample_0,sample_1\n0x{block},1,2,3,4,0.5,-1e-3\n".encode()
    yield 'sep=;\r\ntitle\r\n\r\n"0,5";1.234,5;inf\r\n;;\r\n# note\r\n1;2;3\r\n'.encode("utf-16")
    yield b"Model,X\nTime,Channel A,B\n(us),(V),(V)\n\n0.1,1,2\n0.2,3,4\n"
    yield f"{block}\n'{block}\n".encode()
    yield b"2b 7e 15 16\n0x1 0x2 a ff\n"
    yield b",0,1,2\n0,5,6,7\n1,8,9,10\n"
