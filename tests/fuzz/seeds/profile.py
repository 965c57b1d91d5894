from support.hardware import PROFILE


def seeds():
    yield PROFILE.read_bytes()
    yield (
        b"[scpi]\narm=A\narmed=B?\narmed_answer=1\ndone=C?\ndone_answer=1\ndata=D? {samples}\n"
        b"type=int16be\nlowest=-5\nhighest=5\nscale=1e-3\noffset=2\n"
    )
