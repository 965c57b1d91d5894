"""An AES target that speaks SimpleSerial and leaks as the simulator does, and a port to it."""

import fcntl
import os
import select
import struct
import threading

import numpy as np
from support.aes import SBOX, WEIGHT, encrypt

FIRST_LEAK, LEAK_STRIDE = 10, 3
TCGETS2 = 0x802C542A


def crc8(data):
    """The remainder of a long division."""
    rest = int.from_bytes(data, "big") << 8
    while rest >> 8:
        rest ^= 0x14D << (rest.bit_length() - 9)
    return rest


def stuff(packet):
    runs = (packet + bytes([crc8(packet)])).split(b"\0")
    return b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


def unstuff(frame):
    runs = []
    while frame:
        runs.append(frame[1 : frame[0]])
        frame = frame[frame[0] :]
    return b"\0".join(runs)


class Target:
    """`fault` is the scope model's choice for the present attempt."""

    def __init__(self, version=1, baud=None, computes_aes=True):
        self.version, self.computes_aes = version, computes_aes
        self.baud = baud or {1: 38400, 2: 230400}[version]
        self.heard, self.resets, self.fault = b"", 0, None
        self.send = self.trigger = None
        self.power_up()

    def power_up(self):
        self.key, self.line, self.postponed, self.hangs = bytes(16), b"", None, False

    def reset(self):
        self.resets += 1
        self.power_up()
        self.send(b"hello\n")

    def receive(self, data, baud):
        self.heard += data
        if self.hangs or baud != self.baud:
            return
        end = 10 if self.version == 1 else 0
        for byte in data:
            if byte == end:
                line, self.line = self.line, b""
                self.parse(line)
            elif self.line or self.version == 2 or byte in b"kp":
                self.line += bytes([byte])

    def parse(self, line):
        if self.version == 1:
            if len(line) == 33:
                self.obey(line[:1] == b"k", bytes.fromhex(line[1:].decode()))
        elif not line:
            self.send(self.status(5))
        else:
            packet = unstuff(line)
            assert crc8(packet) == 0 and packet[:3] in (b"\1\1\x10", b"\1\2\x10")
            self.obey(packet[1] == 2, packet[3:-1])

    def status(self, code):
        return b"z%02X\n" % code if self.version == 1 else stuff(bytes([ord("e"), 1, code]))

    def obey(self, is_key, block):
        if self.postponed:
            self.encrypt(self.postponed, None)
            self.postponed = None
        if is_key:
            self.key = block
            self.send(self.status(0))
        elif self.fault == "late":
            self.postponed = block
        elif self.fault == "hang":
            self.hangs = True
        elif self.fault != "silent":
            self.encrypt(block, self.fault)

    def encrypt(self, block, fault):
        text, key = (np.frombuffer(part, np.uint8) for part in (block, self.key))
        if fault != "no_trigger":
            self.trigger(block, self.key)
        result = bytes(encrypt(text[None], key)[0][0]) if self.computes_aes else block[::-1]
        if fault == "wrong":
            result = result[::-1]
        text_answer = b"r" + result.hex().upper().encode() + b"\n"
        answer = text_answer if self.version == 1 else stuff(b"r\x10" + result)
        if fault == "garbled":
            answer = answer[:9] + (b"?" if answer[9:10] != b"?" else b"!") + answer[10:]
        answer += self.status(2 if fault == "refused" else 0)
        if fault in ("forget", "restart"):
            self.power_up()
            answer += b"hello\n" * (fault == "restart")
        self.send({"cut": answer[:12], "flood": b"." * 300 + answer}.get(fault, answer))


def power(plaintext, key, number, count):
    """From the trigger on, where one bit of Hamming weight leaks 1."""
    noise = np.random.default_rng(number).normal(0, 0.3, count + 64)
    signal = 3 * np.sin(np.arange(count + 64) / 5) + noise
    if plaintext:
        values = SBOX[np.frombuffer(plaintext, np.uint8) ^ np.frombuffer(key, np.uint8)]
        signal[FIRST_LEAK : FIRST_LEAK + 16 * LEAK_STRIDE : LEAK_STRIDE] += WEIGHT[values] - 4
    return signal[:count]


class SerialPort:
    """A pseudo-terminal with the target at its other end, under a name that outlives an unplug."""

    def __init__(self, path, target):
        self.path, self.target, self.closing = path, target, False
        target.send = lambda data: os.write(self.master, data)
        self.plug()
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def plug(self):
        self.master, self.slave = os.openpty()
        self.path.symlink_to(os.ttyname(self.slave))

    def unplug(self):
        self.path.unlink()
        os.close(self.master)
        os.close(self.slave)

    def serve(self):
        while not self.closing:
            if not select.select([self.master], [], [], 0.02)[0]:
                continue
            data = os.read(self.master, 256)
            if self.target.fault == "port_unplug":
                self.target.fault = None
                self.unplug()
                self.target.power_up()
                self.plug()
            else:
                (baud,) = struct.unpack_from("I", fcntl.ioctl(self.slave, TCGETS2, bytes(44)), 40)
                self.target.receive(data, baud)

    def close(self):
        self.closing = True
        self.thread.join()
        self.unplug()
